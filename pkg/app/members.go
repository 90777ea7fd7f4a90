package app

import (
	"context"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/mask"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Member is an object that carries the app's label.
type Member struct {
	*resources.Object
	// Deployed is false for an object that a controller made.
	Deployed bool
	State    clusterapply.State
}

// Members returns the app's objects of every kind. Unless options.ShowSecrets is
// set, they are masked by the Config that was last deployed.
func (a *App) Members(ctx context.Context, options PlanOptions) ([]Member, error) {
	var members []Member
	_, err := a.planExisting(ctx, options, func(ctx context.Context, r *request, s *state, v *survey) (*Plan, error) {
		p := a.newPlan(toWait, r, s, v, a.storedConfig(ctx, s))
		err := v.run(ctx, s, nil, true)
		for _, gap := range v.gaps() {
			a.warn(gap)
		}
		masker := mask.New(p.config)
		for _, o := range v.sorted() {
			if !r.filter.Matches(o, time.Now()) {
				continue
			}
			member := Member{o, manifest.Deployed(o), p.stateOf(ctx, o)}
			if !r.ShowSecrets {
				member.Object = masker.Object(o)
				member.SetManagedFields(o.GetManagedFields())
			}
			members = append(members, member)
		}
		return p, err
	})
	slices.SortStableFunc(members, func(a, b Member) int { return manifest.Compare(a.Object, b.Object) })
	return members, err
}
