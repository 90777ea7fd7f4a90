package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/resources"
)

// leaveOthersCRDs takes those of a chart's crds/ out of the input that another app holds, or that would lose
// what somebody else has put into them, and says so.
func leaveOthersCRDs(ctx context.Context, sc *scope, input prepared) (_ prepared, remarks []string, _ error) {
	crds := slices.DeleteFunc(slices.Clone(input.objects), func(o *resources.Object) bool { return !sc.release.HasCRD(o) })
	live, _, err := findLive(ctx, sc, crds)
	if err != nil {
		return input, nil, err
	}
	rules := helm.CRDs{
		Owner: ownership(sc), Managers: []string{sc.settings.FieldManager, sc.state.Record.FieldManager},
		WasAdopted: sc.wasAdopted, AllowDataLoss: sc.request.AllowDataLoss, RollsBack: sc.request.rollsBack(),
	}
	input.leftOut = input.leftOut.Clone()
	input.objects = slices.DeleteFunc(slices.Clone(input.objects), func(o *resources.Object) bool {
		existing := live[o.Key()]
		if existing == nil {
			return false
		}
		why := rules.WhyLeft(o, existing)
		if why != "" {
			input.leftOut.Insert(o.Key())
			remarks = append(remarks, fmt.Sprintf("CRD %s %s", o.GetName(), why))
		}
		return why != ""
	})
	return input, remarks, nil
}
