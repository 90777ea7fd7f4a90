package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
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
		var why string
		if existing := live[o.Key()]; sc.release.HasCRD(o) && slices.Contains(sc.request.handedOver, o.Key()) {
			why = "is another app's too, and is left to that one"
		} else if existing != nil {
			why = rules.WhyLeft(o, existing)
		}
		if why != "" {
			kind := strings.Replace(o.GetKind(), manifest.CRD.Kind, "CRD", 1)
			input.leftOut.Insert(o.Key())
			remarks = append(remarks, fmt.Sprintf("%s %s %s", kind, o.GetName(), why))
		}
		return why != ""
	})
	return input, remarks, nil
}
