package appset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset/internal/schedule"
	"github.com/deployer/deployer/pkg/connection"
)

// Plan is what an apply would do to every chosen app on every chosen cluster.
type Plan struct {
	Project, Environment, Instance string
	// Apps has an entry for each app on each cluster.
	Apps []*AppPlan
	// Namespaces are those that the delete of an instance removes after its apps.
	Namespaces []*Namespace
	// Refusal says why Apply would refuse the plan, and how to consent.
	Refusal error
	// TakesBack are the ids of the runs that a rollback undoes, oldest first.
	TakesBack []string
	// Run is the id of the run, once Apply has begun to change an app of a project.
	Run string

	// ends is the set whose runs go with its last app.
	ends *Set
	// deletes and waits mark the plans of PlanDelete and PlanStatus.
	deletes, waits bool
	alone          bool
	maxDeletes     *int
	// foreign is the refusal of a file that seems to be another project's.
	foreign error
}

// AppPlan is the plan of one app on one cluster.
type AppPlan struct {
	*app.Plan
	// Server is the cluster's address, without credentials.
	Context, Server string
	Wave            int
	// Removes means that the app is deleted, and Left that this is because it has left the file.
	Removes, Left bool

	cluster *Cluster
	// id is NAMESPACE/NAME, and needs are the ids of all the apps that it depends on.
	id    string
	needs []string
	// renamedFrom is the id that the app had until now. succeeded marks an app that has left, and lives on in another.
	renamedFrom string
	succeeded   bool
	// spec is nil for an app that has left, and in a saved plan.
	spec     *App
	settings Settings
	// target and options are what the plan was made with.
	target  *app.App
	options app.PlanOptions
	warn    func(string)
	// undo is set in a rollback.
	undo *undo
}

// newAppPlan returns an entry whose plan is still empty.
func newAppPlan(c *Cluster, ref app.Ref, needs []string) *AppPlan {
	return &AppPlan{Plan: &app.Plan{App: ref}, Context: c.Context, Server: c.server(), Wave: c.Wave, cluster: c, id: idOf(ref), needs: needs}
}

func (c *Cluster) appPlans(specs []*App) (apps []*AppPlan) {
	for _, spec := range specs {
		a := newAppPlan(c, spec.Ref, spec.Needs)
		a.spec, a.settings = spec, spec.Settings
		apps = append(apps, a)
	}
	return apps
}

// Of returns a plan that target has made as that of a set with this app alone. target may be nil for a plan that is only shown.
func Of(target *app.App, plan *app.Plan) *Plan {
	return &Plan{Apps: []*AppPlan{{Plan: plan, cluster: &Cluster{}, target: target}}, Refusal: plan.Refusal, alone: true}
}

// Alone returns the app's plan if the plan comes from Of, and otherwise nil.
func (p *Plan) Alone() *app.Plan {
	if !p.alone {
		return nil
	}
	return p.Apps[0].Plan
}

// Apps checks the clusters. It returns the chosen apps and then those that have left the file, with empty plans.
func (s *Set) Apps(ctx context.Context) ([]*AppPlan, error) {
	apps, err := s.chosenApps(ctx)
	if err != nil || s.Narrowed {
		return apps, err
	}
	left, err := s.leftApps(ctx)
	return append(apps, left...), err
}

func (s *Set) chosenApps(ctx context.Context) ([]*AppPlan, error) {
	if err := s.Check(ctx); err != nil {
		return nil, err
	}
	var apps []*AppPlan
	for _, c := range s.Clusters {
		for _, a := range c.appPlans(s.chosen(c)) {
			if i := slices.IndexFunc(apps, a.sameApp); i >= 0 {
				return nil, fmt.Errorf("the contexts %s and %s lead to the same cluster, and both have the app %s", apps[i].Context, a.Context, a.id)
			}
			apps = append(apps, a)
		}
	}
	return apps, nil
}

func (a *AppPlan) sameApp(other *AppPlan) bool {
	return a.cluster.id == other.cluster.id && a.id == other.id
}

func tasksOf(apps []*AppPlan) []schedule.Task {
	return lists.Map(apps, func(a *AppPlan) schedule.Task {
		task := schedule.Task{Cluster: a.cluster.id, Name: a.id, Wave: a.Wave, Needs: a.needs, Removes: a.Removes}
		if u := a.undo; u != nil {
			task.Back, task.Installs, task.HandsOver = true, u.kept, u.taken().Len() > 0
			task.Needs, task.Follows = u.needs, a.needs
		}
		return task
	})
}

// Order returns, for each of Apps, the apps of its cluster that must succeed before it. Waves come on top of that.
func (p *Plan) Order() [][]int { return schedule.ByNeeds(tasksOf(p.Apps)) }

// orderOf refuses a cycle, in which the apps would wait for each other forever. A project file has been checked for one, but a program's set has not.
func orderOf(apps []*AppPlan) (schedule.Graph, error) {
	graph := schedule.ByNeeds(tasksOf(apps))
	for i, a := range apps {
		if slices.Contains(graph.Before(i), i) {
			return nil, fmt.Errorf("the app %s needs itself, through other apps", a.id)
		}
	}
	return graph, nil
}

// planner makes the plan of one app. The options hold the plans that are applied before it.
type planner func(context.Context, *AppPlan, app.PlanOptions) (*app.Plan, error)

// planAll plans each app that has no plan yet, after those that it follows.
// A mistake in one app stops no other, so that all are reported at once.
func planAll(ctx context.Context, apps []*AppPlan, options app.PlanOptions, warn func(string), plan planner) error {
	if !slices.ContainsFunc(apps, func(a *AppPlan) bool { return a.target == nil }) {
		return nil
	}
	graph, err := orderOf(apps)
	if err != nil {
		return err
	}
	shared, turns, errs := shareReads(ctx, apps), newTurns(apps), make([]error, len(apps))
	graph.Run(ctx, func(i int) error {
		a, own := apps[i], options
		if a.target != nil {
			return nil
		}
		defer turns.take(a)()
		var failed []string
		own.After = nil
		for _, j := range graph.Before(i) {
			if own.After = append(own.After, apps[j].Plan); errs[j] != nil && !a.Removes {
				failed = append(failed, apps[j].App.Name)
			}
		}
		if errs[i] = a.plan(ctx, shared[a.cluster](), own, warn, plan); errs[i] != nil && len(failed) > 0 {
			errs[i] = fmt.Errorf("%w\nThis may follow from the mistakes in %s, which it needs.", errs[i], strings.Join(failed, ", "))
		}
		return nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return joinByApp(apps, errs)
}

// shareReads returns, for each cluster, the connection on which to plan its apps. The first of them reads for all.
func shareReads(ctx context.Context, apps []*AppPlan) map[*Cluster]func() *connection.Connection {
	refs, shared := map[*Cluster][]app.Ref{}, map[*Cluster]func() *connection.Connection{}
	for _, a := range apps {
		if c := a.cluster; a.target == nil {
			refs[c] = append(refs[c], a.App)
			shared[c] = sync.OnceValue(func() *connection.Connection { return ShareReads(ctx, c.Conn, refs[c]) })
		}
	}
	return shared
}

func (a *AppPlan) plan(ctx context.Context, conn *connection.Connection, options app.PlanOptions, warn func(string), plan planner) (err error) {
	a.warn = warn
	if a.target, err = app.On(conn, a.App, a.prefixed(warn)); err != nil {
		return err
	}
	made, err := plan(ctx, a, options)
	if err == nil {
		a.Plan, a.options = made, options
	}
	return err
}

func (a *AppPlan) prefixed(warn func(string)) func(string) {
	name := a.App.Name
	return func(text string) { warn(name + ": " + text) }
}

// Redact hides the app's decrypted and random values in text from the cluster, as [app.App.Redact] does.
func (a *AppPlan) Redact(text string) string {
	if a.target == nil {
		return text
	}
	return a.target.Redact(text)
}

// joinByApp puts each error under its app, and says once what is the same on several clusters.
func joinByApp(apps []*AppPlan, errs []error) error {
	var joined []error
	var groups []*appError
	for i, err := range errs {
		if err == nil {
			continue
		}
		a := apps[i]
		if j := slices.IndexFunc(groups, func(g *appError) bool { return g.app == a.App.Name && g.err.Error() == err.Error() }); j >= 0 {
			groups[j].contexts = append(groups[j].contexts, a.Context)
			continue
		}
		group := &appError{a.App.Name, []string{a.Context}, err}
		groups, joined = append(groups, group), append(joined, group)
	}
	return errors.Join(joined...)
}

type appError struct {
	app      string
	contexts []string
	err      error
}

func (e *appError) Error() string {
	return fmt.Sprintf("app %s on %s:\n  %s", e.app, strings.Join(e.contexts, ", "), strings.ReplaceAll(e.err.Error(), "\n", "\n  "))
}

func (e *appError) Unwrap() error { return e.err }

// complete makes each cluster's forecast, and sets the refusal.
func (p *Plan) complete(ctx context.Context) (*Plan, error) {
	if err := cluster.Each(byCluster(p.Apps), func(_ int, together []*AppPlan) error { return app.Forecast(ctx, plansOf(together)) }); err != nil {
		return nil, cluster.First(err)
	}
	return p.refuse(), nil
}

// refuse sets the refusal: those of the apps, and the limit on deletes over all of them.
func (p *Plan) refuse() *Plan {
	refusals := lists.Map(p.Apps, func(a *AppPlan) error { return a.Refusal })
	p.Refusal = errors.Join(p.foreign, joinByApp(p.Apps, refusals), app.LimitDeletes(plansOf(p.Apps), p.maxDeletes))
	return p
}

func plansOf(apps []*AppPlan) []*app.Plan {
	return lists.Map(apps, func(a *AppPlan) *app.Plan { return a.Plan })
}

// byCluster groups apps by the cluster that their contexts lead to, and keeps their order.
func byCluster(apps []*AppPlan) [][]*AppPlan {
	return lists.GroupBy(apps, func(a *AppPlan) string { return a.cluster.id })
}
