package guard

import (
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// dataLoss refuses to delete a volume, a Namespace, a CRD or another's object without consent.
func dataLoss(p Plan) error {
	if p.AllowDataLoss {
		return nil
	}
	var lines []string
	for _, step := range p.Steps {
		if p.Action != DeleteApp && Destroys(step) && manifest.HoldsData(step.Live) {
			lines = append(lines, describeDestruction(step)+", and with it "+contentsOf(step.Live))
		}
	}
	for _, dependent := range p.Dependents {
		if !dependent.Protected {
			lines = append(lines, dependent.Description)
		}
	}
	slices.Sort(lines)
	return Refusal("Data would be lost", lines, "To consent, pass --dangerous-allow-data-loss.")
}

func contentsOf(o *resources.Object) string {
	switch manifest.Kind(o) {
	case manifest.Namespace:
		return "everything in it"
	case manifest.CRD:
		return "every " + manifest.DefinedKind(o).Kind + " in the cluster"
	}
	return "the data on the volume"
}
