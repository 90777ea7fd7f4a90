package guard

import (
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// protected refuses to delete an object that is annotated as protected. No flag overrides it.
func protected(p Plan) error {
	var lines []string
	for _, step := range p.Steps {
		if Destroys(step) && manifest.Protected(step.Live) && !hasNewerVersion(step.Live, p.Live) {
			lines = append(lines, describeDestruction(step))
		}
	}
	for _, dependent := range p.Dependents {
		if dependent.Protected {
			lines = append(lines, dependent.Description)
		}
	}
	slices.Sort(lines)
	return Refusal("Protected objects", lines, "To let them go, first deploy them without the annotation "+names.Protect+".")
}

// hasNewerVersion reports whether an object is an old version of a versioned one. Old
// versions are never written again, so only the newest can say whether it is protected.
func hasNewerVersion(o *resources.Object, live map[resources.Key]*resources.Object) bool {
	base, version := manifest.BaseKey(o.Key())
	if version == 0 || !manifest.HasAnnotation(o, names.Versioned) {
		return false
	}
	for key := range live {
		if other, later := manifest.BaseKey(key); other == base && later > version {
			return true
		}
	}
	return false
}
