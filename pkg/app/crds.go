package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// leaveOthersCRDs takes those of a chart's crds/ out of the input that another app holds, or that would lose
// what somebody else has put into them, and says so.
func leaveOthersCRDs(ctx context.Context, sc *scope, input prepared) (_ prepared, remarks []string, _ error) {
	live, _, err := findLive(ctx, sc, lists.Filter(input.objects, sc.release.HasCRD))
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

// Several charts of one run may have the same object in crds/. One app writes it, and the others leave it to that one.

// Follows returns the apps whose plans have to be applied before this one.
func (p *Plan) Follows() (apps []Ref) {
	if p.scope != nil {
		for _, earlier := range p.request.After {
			apps = append(apps, earlier.App)
		}
	}
	return apps
}

// writer is a plan with its change of one object.
type writer struct {
	*Plan
	change *diff.Change
}

// claim is highest for the app that has to write an object. One that is missing is created by whoever comes first.
func (w writer) claim() int {
	switch {
	case w.change.Live == nil:
		return 0
	case !w.release.HasCRD(w.change.Desired):
		return 2
	case ownership(w.scope).Owns(w.change.Live):
		return 1
	}
	return 0
}

// shareCRDs plans again each app that has to leave something of its crds/ to another.
func shareCRDs(ctx context.Context, plans []*Plan) (_ []*Plan, err error) {
	ordered, writers := deploysInOrder(plans), map[resources.Key]writer{}
	for _, p := range ordered {
		for _, change := range p.deployment.changes {
			if first, found := writers[change.Desired.Key()]; !found || (writer{p, change}).claim() > first.claim() {
				writers[change.Desired.Key()] = writer{p, change}
			}
		}
	}
	shared := slices.Clone(plans)
	for _, p := range ordered {
		r := *p.request
		for _, change := range p.deployment.changes {
			other := writers[change.Desired.Key()]
			if other.Plan == p || !p.release.HasCRD(change.Desired) {
				continue
			}
			r.handedOver = append(slices.Clip(r.handedOver), change.Desired.Key())
			if change.Live == nil && !slices.Contains(r.After, other.Plan) {
				r.After = append(slices.Clip(r.After), other.Plan)
			}
		}
		if len(r.handedOver) > len(p.request.handedOver) {
			if shared[slices.Index(plans, p)], err = p.remake(ctx, r); err != nil {
				return nil, err
			}
		}
	}
	return shared, nil
}

// deploysInOrder returns the plans of deploys, each after those that it follows. Following an earlier one of them makes no cycle.
func deploysInOrder(plans []*Plan) (ordered []*Plan) {
	waiting := sets.New(plans...)
	for _, p := range deploysAmong(plans) {
		for _, next := range append(slices.SortedStableFunc(slices.Values(p.request.After), byDepth), p) {
			if waiting.Has(next) && next.deployment != nil {
				waiting.Delete(next)
				ordered = append(ordered, next)
			}
		}
	}
	return ordered
}

// byDepth puts a plan after those that it follows, since it follows all of theirs too.
func byDepth(a, b *Plan) int { return cmp.Compare(len(a.Follows()), len(b.Follows())) }
