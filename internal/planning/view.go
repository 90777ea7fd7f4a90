package planning

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// view returns an object as it is compared and shown. All but its top level,
// metadata and annotations is shared, so clone it before editing more.
func (f *Factory) view(o *resources.Object) *resources.Object {
	view := normalize.Content(o)
	f.config.DropExcluded(view)
	return view
}

// compare settles whether a change is an update, given what the object would
// become. bookkeeping asks for a write even if no value changes.
func (f *Factory) compare(c *Change, result *resources.Object, bookkeeping bool) {
	before, after := f.view(c.Live), f.view(result).Clone()
	normalize.MaskInvented(after, c.Desired, c.Live)
	// The same object at another version is no change of content.
	before.SetAPIVersion(after.GetAPIVersion())
	changed := fields.Changed(before.Object, after.Object)
	if len(changed) == 0 && !bookkeeping && identified(c) {
		c.Op, c.Write = diff.Noop, nil
		return
	}
	c.Op, c.OwnershipOnly, c.Before, c.After = diff.Update, len(changed) == 0, before, after
	c.effects = map[string]string{}
	for _, path := range changed {
		was, _ := fields.Get(before.Object, path)
		c.effects[path.String()] = digest.Of(was)
	}
}

// identified reports whether the live object carries the identity that a write would give it.
func identified(c *Change) bool {
	return manifest.Annotation(c.Live, names.Identity) == manifest.Identity(c.Desired)
}

// respell takes the live spelling wherever a local merge differs from the
// live object only as the server's own rewriting would.
func respell(live, merged *resources.Object) {
	for _, path := range fields.Changed(live.Object, merged.Object) {
		was, existed := fields.Get(live.Object, path)
		is, _ := fields.Get(merged.Object, path)
		switch {
		case !satisfiedAt(live, merged, path):
		case existed:
			fields.Set(merged.Object, path, runtime.DeepCopyJSONValue(was))
		case !fields.IsScalar(is):
			// An empty map or list vanishes, but a zero value may well mean something.
			fields.Remove(merged.Object, path)
		}
	}
}
