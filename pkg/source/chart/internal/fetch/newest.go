package fetch

import (
	"context"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"
	orasregistry "oras.land/oras-go/v2/registry"
)

// findNewest fills in a pin's newest versions. Neither is older than the pinned one. As in Helm, a
// pre-release counts only for a range that names one.
func (f *fetcher) findNewest(ctx context.Context, r repository, name string, pin *Pin) (err error) {
	var versions []string
	inRange := pin.Range
	switch r = f.withOptions(r); {
	case r.url.Scheme == "oci":
		if strings.ContainsAny(r.url.Path, ":@") {
			inRange = pin.Version // the address names a tag or a digest
		}
		_, err = bounded(ctx, func(ctx context.Context) (archive, error) {
			return f.inRegistry(ctx, r, name, func(client *registry.Client, ref orasregistry.Reference) (_ archive, err error) {
				ref.Reference = ""
				versions, err = client.Tags(ref.String())
				return archive{}, err
			})
		})
	case name != "":
		entries, indexErr := f.entries(ctx, r, name)
		versions, err = versionsOf(entries), indexErr
	}
	if err != nil {
		return err
	}
	pin.NewestInRange = newest(versions, inRange, pin.Version)
	pin.Newest = newest(versions, "", pin.NewestInRange)
	return nil
}

// newest returns the newest version in a range, or known if that is no older.
func newest(versions []string, wanted, known string) string {
	chosen, _ := chooseVersion(versions, wanted)
	found, err := semver.NewVersion(chosen)
	if old, oldErr := semver.NewVersion(known); err != nil || oldErr == nil && !found.GreaterThan(old) {
		return known
	}
	return chosen
}
