package app

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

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
	for _, p := range plans {
		if p.deployment == nil {
			continue
		}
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
