package guard

import (
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// protected refuses to delete an object that is annotated as protected. No option overrides it.
func protected(p Plan) error {
	var found refusal.List
	for _, step := range p.Steps {
		if Destroys(step) && manifest.Protected(step.Live) && !hasNewerVersion(step.Live, p.Live) {
			found.Addf(step.Live.Key(), "%s", describeDestruction(step))
		}
	}
	for _, dependent := range p.Dependents {
		if dependent.Protected {
			found.Addf(dependent.Object, "%s", dependent.Description)
		}
	}
	return found.Sorted().Refuse(refusal.Protected, "Protected objects", "To let them go, first deploy them without the annotation %s.", names.Protect)
}

// hasNewerVersion reports whether an object is an old version of a versioned one. Old
// versions are never written again, so only the newest can say whether it is protected.
func hasNewerVersion(o *resources.Object, live map[resources.Key]*resources.Object) bool {
	base, version := manifest.BaseKey(o.Key())
	return version > 0 && manifest.HasAnnotation(o, names.Versioned) && manifest.NewestVersion(live, base) > version
}
