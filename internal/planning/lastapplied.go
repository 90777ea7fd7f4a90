package planning

import (
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// lastApplied returns the manifest that kapp, deployer or kubectl recorded on a live object, or nil.
func lastApplied(live *resources.Object) *resources.Object {
	for _, key := range []string{names.Original, names.KubectlLastApplied} {
		var content map[string]any
		if utiljson.Unmarshal([]byte(manifest.Annotation(live, key)), &content) == nil && content != nil {
			return resources.New(content)
		}
	}
	return nil
}

// showAgainstLastApplied turns the diff into one of the two manifests, which
// is free of the server's defaults. It does so only where that tells the same
// story as the dry run: a respelt value is left out, and a change that the
// manifests do not explain keeps the dry run's diff.
func (f *Factory) showAgainstLastApplied(c *Change, body *resources.Object) {
	original := lastApplied(c.Live)
	if original == nil || c.OwnershipOnly {
		return
	}
	before, err := f.rebase(c, original)
	if err != nil {
		return
	}
	before.SetAPIVersion(body.GetAPIVersion())
	actual, written := fields.Changed(c.Before.Object, c.After.Object), fields.Changed(before.Object, body.Object)
	overlaps := func(paths []fieldpath.Path, path fieldpath.Path) bool {
		return slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return fields.Covers(p, path) || fields.Covers(path, p) })
	}
	for _, path := range actual {
		was, _ := fields.Get(c.Before.Object, path)
		wrote, _ := fields.Get(before.Object, path)
		if !overlaps(written, path) || !fields.Satisfies(was, wrote) {
			return
		}
	}
	for _, path := range written {
		if !overlaps(actual, path) {
			fields.Copy(before.Object, body.Object, path)
		}
	}
	c.Before, c.After = before, body
}
