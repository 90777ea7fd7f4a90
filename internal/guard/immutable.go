package guard

import (
	"strings"

	"github.com/deployer/deployer/internal/manifest/names"
)

// immutable refuses an update that only a replacement could make, unless the step is one.
func immutable(p Plan) error {
	var lines []string
	for _, step := range p.Steps {
		if step.Immutable != nil && !step.Replace {
			lines = append(lines, step.Desired.At(step.Immutable.Fields[0]).Errorf("%s cannot be changed in place. API server says: %s",
				strings.Join(step.Immutable.Fields, ", "), step.Immutable.Reason).Error())
		}
	}
	return Refusal("Immutable fields", lines,
		"To delete and create each object again, pass --replace-immutable, or annotate it "+names.UpdateStrategy+": fallback-on-replace.")
}
