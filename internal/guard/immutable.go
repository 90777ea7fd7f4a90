package guard

import (
	"strings"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// immutable refuses an update that only a replacement could make, unless the step is one.
func immutable(p Plan) error {
	var found refusal.List
	for _, step := range p.Steps {
		if step.Immutable != nil && !step.Replace {
			found.Addf(step.Desired.Key(), "%v", step.Desired.At(step.Immutable.Fields[0]).Errorf("%s cannot be changed in place. API server says: %s",
				strings.Join(step.Immutable.Fields, ", "), step.Immutable.Reason))
		}
	}
	return found.Refuse(refusal.Immutable, "Immutable fields",
		"To delete and create each object again, pass %s, or annotate it %s: fallback-on-replace.", option.ReplaceImmutable, names.UpdateStrategy)
}
