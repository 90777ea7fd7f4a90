package guard

import (
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// dataLoss refuses to delete a volume, a Namespace, a CRD or another's object without consent.
func dataLoss(p Plan) error {
	if p.AllowDataLoss {
		return nil
	}
	var found refusal.List
	for _, step := range p.Steps {
		if p.Action != DeleteApp && Destroys(step) && manifest.HoldsData(step.Live) {
			found.Addf(step.Live.Key(), "%s, and with it %s", describeDestruction(step), contentsOf(step.Live))
		}
	}
	for _, dependent := range p.Dependents {
		if !dependent.Protected {
			found.Addf(dependent.Object, "%s", dependent.Description)
		}
	}
	return found.Sorted().Refuse(refusal.DataLoss, "Data would be lost", "To consent, pass %s.", option.AllowDataLoss)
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
