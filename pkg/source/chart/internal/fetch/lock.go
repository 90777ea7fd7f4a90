package fetch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/deployer/deployer/internal/cache"
	"github.com/deployer/deployer/pkg/option"
)

// Pin is chart.Pin.
type Pin struct {
	Chart, Repo, Range    string
	Version, Digest       string
	NewestInRange, Newest string
}

// Lock is chart.Lock.
type Lock struct {
	Pins                []Pin
	Extend, FindsNewest bool
}

// find returns the pin of a request, or nil if it may be resolved anew.
func (l *Lock) find(asked Pin) (*Pin, error) {
	sameChart := slices.DeleteFunc(slices.Clone(l.Pins), func(p Pin) bool { return p.Chart != asked.Chart || p.Repo != asked.Repo })
	i := slices.IndexFunc(sameChart, func(p Pin) bool { return p.Range == asked.Range })
	if i < 0 && l.Extend {
		// A version that is promoted from another environment must be the package that was tried there.
		i = slices.IndexFunc(sameChart, func(p Pin) bool { return p.Version == asked.Range })
	}
	switch {
	case i >= 0 && satisfies(asked.Range, sameChart[i].Version):
		return &sameChart[i], nil
	case l.Extend:
		return nil, nil
	}
	return nil, fmt.Errorf("the lock does not fit the project: it has no version for %s; run deployer lock", strings.TrimSpace(asked.Chart+" "+asked.Range))
}

// remote returns a chart from a repository, a registry or a URL. With a lock it is the pinned package.
// address is the repository as the user wrote it, which unlike r is the same on every machine.
func (f *fetcher) remote(ctx context.Context, r repository, address, name, wanted string) (*Chart, error) {
	if f.Lock == nil {
		return f.open(f.download(ctx, r, name, wanted))
	}
	used := Pin{Chart: name, Repo: lockedAddress(r, address, name), Range: wanted}
	if name == "" {
		used.Chart, used.Repo = used.Repo, ""
	}
	pin, err := f.Lock.find(used)
	if err != nil {
		return nil, err
	}
	a, err := f.pinned(ctx, r, name, cmp.Or(pin, &Pin{Version: wanted}))
	c, err := f.open(a, err)
	if err != nil {
		return nil, err
	}
	if f.Verify {
		// The signature covers the file's name, so the two are kept together.
		cache.Charts.WritePinned(signatureKey(c.Digest.String()), slices.Concat([]byte(a.name), []byte{0}, a.provenance))
	}
	if used.Version, used.Digest = cmp.Or(a.version, c.Metadata.Version), c.Digest.String(); pin != nil {
		used.Version = pin.Version
	}
	if f.Lock.FindsNewest {
		err = f.findNewest(ctx, r, name, &used)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.used = append(f.used, used)
	return c, err
}

// lockedAddress leaves out the login and the query, which may hold a token. Where the query may choose the
// chart, as a git plugin's ref does, a short fingerprint of it stays.
func lockedAddress(r repository, address, name string) string {
	public := strings.TrimSuffix(WithoutCredentials(address), "/")
	if !IsURL(address) || r.url.RawQuery == "" || r.isBuiltIn() && (name != "" || strings.HasSuffix(public, ".tgz")) {
		return public
	}
	return fmt.Sprintf("%s#%.8s", public, digest.FromString(r.url.RawQuery).Encoded())
}

// pinned takes a package from the cache, or else downloads it and keeps it there. A pin without a digest takes any.
func (f *fetcher) pinned(ctx context.Context, r repository, name string, pin *Pin) (archive, error) {
	if data := cache.Charts.ReadContent(digest.Digest(pin.Digest)); data != nil {
		fileName, provenance, signed := bytes.Cut(cache.Charts.ReadPinned(signatureKey(pin.Digest)), []byte{0})
		if signed || !f.Verify {
			return archive{name: string(fileName), data: data, provenance: provenance}, nil
		}
	}
	a, err := f.download(ctx, r, name, pin.Version)
	if err != nil {
		return a, err
	}
	got := cache.Charts.WriteContent(a.data).String()
	if pin.Digest != "" && got != pin.Digest {
		return a, fmt.Errorf("version %s was published again: the lock has %s, and the download is %s; if you trust it, run %s",
			pin.Version, pin.Digest, got, option.UpdateLock)
	}
	return a, nil
}

func signatureKey(ofPackage string) digest.Digest {
	return digest.FromString("provenance " + ofPackage)
}
