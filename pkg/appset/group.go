package appset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Group is apps on one cluster that state no needs, and so are applied one after another. Each is planned just before
// it is applied, since it may use what an earlier app's operator installs. The later apps are planned early only if
// the current one prunes or takes over an object, or starts a volume.
type Group struct {
	// Apps are in the order in which to plan and apply them, with those that have left last.
	Apps []*AppPlan
	// deploy and remove are the options for an app that is planned early.
	deploy, remove app.PlanOptions
}

// NewGroup returns the group that deploys apps, and then deletes those that have left. It sends no request.
func NewGroup(conn *connection.Connection, apps []*App, left []app.Ref, deploy, remove app.PlanOptions) *Group {
	c := &Cluster{Conn: conn}
	g := &Group{c.appPlans(apps), deploy, remove}
	for _, ref := range left {
		g.Apps = append(g.Apps, leftAppPlan(c, ref, nil))
	}
	return g
}

// FollowRenames takes the apps that were only renamed out of those to delete. Unless an app of the group stays or lives
// on in another, it refuses: the apps are then more likely those of another group with the same name.
func (g *Group) FollowRenames(ctx context.Context, someStay bool) error {
	first := slices.IndexFunc(g.Apps, func(a *AppPlan) bool { return a.Left })
	if first <= 0 {
		return nil
	}
	left := g.Apps[first:]
	gone, err := followRenames(ctx, g.Apps[:first], left, g.deploy)
	if err != nil {
		return err
	}
	g.Apps = slices.Concat(g.Apps[:first], gone)
	if someStay || g.deploy.AllowEmpty || slices.ContainsFunc(left, func(a *AppPlan) bool { return a.succeeded }) {
		return nil
	}
	names := lists.Map(gone, func(a *AppPlan) string { return a.App.Name })
	return refusal.Errorf(refusal.EmptyInput, "The folder has none of the group's apps: %s\nIf they are another folder's, give this group a name of its own. "+
		"To delete them, pass %s.", strings.Join(names, ", "), option.AllowEmpty)
}

// Plan plans one of Apps, once those before it have been applied. target is that app, on a connection
// that knows the kinds which they have brought.
func (g *Group) Plan(ctx context.Context, a *AppPlan, target *app.App, options app.PlanOptions) (*app.Plan, error) {
	a.target = target
	plan, err := g.plan(ctx, a, options)
	if err != nil {
		return nil, err
	}
	if a.Plan = plan; !plan.MovesObjects() && !plan.StartsVolumes() {
		return plan, nil
	}
	current := slices.Index(g.Apps, a)
	if err := g.planAhead(ctx, current); err != nil {
		return nil, err
	}
	agreed, err := app.HandOver(ctx, plansOf(g.Apps))
	if err != nil {
		return nil, err
	}
	a.Plan = agreed[current]
	a.Refusal = cmp.Or(a.Refusal, app.LimitDeletes(agreed, options.MaxDeletes))
	return a.Plan, nil
}

func (g *Group) plan(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
	if a.Left {
		return a.target.PlanDelete(ctx, options)
	}
	return a.planDeploy(ctx, g.Apps, options)
}

// planAhead plans the apps after the current one. If one cannot be planned yet, that is an error only if its input may
// have an object that the current plan deletes.
func (g *Group) planAhead(ctx context.Context, current int) error {
	for i, a := range g.Apps {
		if i <= current || !a.Missing() {
			continue
		}
		options := g.deploy
		if a.Left {
			options = g.remove
		}
		options.After = plansOf(g.Apps[:i])
		if err := a.plan(ctx, a.cluster.Conn, options, func(string) {}, g.plan); err != nil && a.mayHaveDeleted(ctx, g.Apps[current].Plan) {
			return fmt.Errorf("objects would be pruned that may have moved to app '%s', which cannot be planned: %w", a.App.Name, err)
		}
	}
	return nil
}

func (a *AppPlan) mayHaveDeleted(ctx context.Context, plan *app.Plan) bool {
	if a.Left {
		return false
	}
	manifests, err := app.RenderOffline(ctx, a.App, a.spec.Input(nil), app.PlanOptions{}, nil)
	for _, step := range plan.Steps {
		if step.Op == diff.Delete && (err != nil || slices.ContainsFunc(manifests, func(o *resources.Object) bool {
			return o.GetKind() == step.Live.GetKind() && o.GetName() == step.Live.GetName()
		})) {
			return true
		}
	}
	return false
}
