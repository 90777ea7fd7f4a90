package diff

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// WithoutSharedFields returns a manifest without its yielded and create-only
// fields, whose values an update may ignore. If it has none, that is the manifest itself.
func (f *Factory) WithoutSharedFields(o *resources.Object) *resources.Object {
	declared := f.declaredRules(o)
	var kept []fieldpath.Path
	if f.config.HasOwnRebaseRules() {
		kept = f.config.PrefersExisting(o, o)
	}
	if len(declared)+len(kept) == 0 {
		return o
	}
	// A mistake in a path is for the plan of the object to report.
	resolved, _ := f.resolveRules(&Change{Desired: o, Live: o}, declared, kept, fieldpath.NewSet())
	rest := o.Clone()
	for _, r := range resolved {
		if r.policy.keepsLive() {
			fields.Omit(rest.Object, r.path)
		}
	}
	return rest
}
