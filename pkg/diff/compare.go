package diff

import (
	"reflect"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// Compare returns the change between two manifests of one object, without a
// cluster. Either may be nil.
func Compare(before, after *resources.Object) *Change {
	c := &Change{Op: Update, Desired: after, Live: before, Before: before, After: after}
	switch {
	case before == nil:
		c.Op = Create
	case after == nil:
		c.Op = Delete
	case reflect.DeepEqual(before.Object, after.Object):
		c.Op, c.Before, c.After = Noop, nil, nil
	}
	return c
}

// Normalize cleans a manifest in place. It drops the status, history annotations
// and server-set metadata that an export leaves in it, and folds a Secret's
// stringData into data. Every manifest in an [Input] must have been through it.
func Normalize(manifest *resources.Object) error { return normalize.Input(manifest) }

// view returns an object as it is compared and shown: without history annotations, managedFields,
// status and the fields that the Config excludes. Only its top level, metadata and annotations are
// copies, so clone it before editing anything else.
func (f *Factory) view(o *resources.Object) *resources.Object {
	view := normalize.Content(o)
	f.config.DropExcluded(view)
	return view
}

// compare makes the change an update or a no-op, given what the object would become. mustWrite
// makes it an update even if no value changes, as when only field ownership does.
func (f *Factory) compare(c *Change, result *resources.Object, mustWrite bool) {
	before, after := f.view(c.Live), f.view(result).Clone()
	normalize.MaskInvented(after, c.Desired, c.Live)
	// The same object at another version is no change of content.
	before.SetAPIVersion(after.GetAPIVersion())
	changed := fields.Changed(before.Object, after.Object)
	if len(changed) == 0 && !mustWrite && hasIdentity(c) {
		c.Op, c.write = Noop, nil
		return
	}
	c.Op, c.OwnershipOnly, c.Before, c.After = Update, len(changed) == 0, before, after
	c.effects = map[string]any{}
	for _, path := range changed {
		was, _ := fields.Get(before.Object, path)
		written := []fieldpath.Path{path}
		if was == nil {
			// Each key of a new map counts by itself, so that it is the same effect once somebody else has made the map.
			written = fields.Paths(fields.Present(after.Object, path).Leaves())
		}
		for _, path := range written {
			c.effects[path.String()] = digest.Of(was)
		}
	}
}

// hasIdentity reports whether the live object already has the identity annotation that a write
// would set.
func hasIdentity(c *Change) bool {
	return manifest.Annotation(c.Live, names.Identity) == manifest.Identity(c.Desired)
}
