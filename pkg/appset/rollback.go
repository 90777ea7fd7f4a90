package appset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// PlanRollback plans to take back all runs after the one with the id to. If that is empty, it takes back the last
// run, or goes on with it if it is a rollback that did not succeed. Only the apps that those runs changed are in
// the plan, each before those that it needs, and the last wave first.
func (s *Set) PlanRollback(ctx context.Context, to string, options app.PlanOptions) (*Plan, error) {
	runs, stored, err := s.readRuns(ctx)
	if err == nil {
		runs, err = runsToTakeBack(runs, to, s.Environment)
	}
	if err != nil {
		return nil, err
	}
	plan := &Plan{Project: s.Name, Environment: s.Environment, Instance: s.Instance, maxDeletes: options.MaxDeletes}
	plan.TakesBack, options.MaxDeletes = lists.Map(runs, func(r history.Run) string { return r.Run }), nil
	for _, c := range s.Clusters {
		plan.Apps = append(plan.Apps, s.appsToTakeBack(c, runs, stored[c.id])...)
	}
	errs := make([]error, len(plan.Apps))
	_ = cluster.Each(plan.Apps, func(i int, a *AppPlan) error {
		errs[i] = a.undo.findRevision(ctx, a)
		return nil
	})
	if err := joinByApp(plan.Apps, errs); err != nil {
		return nil, fmt.Errorf("%w\nNothing was changed. To take back the rest, leave such an app out with %s.", err, option.SkipApps)
	}
	if err := planAll(ctx, plan.Apps, options, s.warn, func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		options = a.ownOptions(options)
		options.Project = &app.Membership{Project: s.Name, Environment: s.Environment, Instance: s.Instance, Needs: a.undo.entries[0].Needs}
		return a.planUndo(ctx, plan.Apps, options)
	}); err != nil {
		return nil, err
	}
	if err := handOver(ctx, plan.Apps); err != nil {
		return nil, err
	}
	for _, a := range plan.Apps {
		if a.Removes && !options.AllowDataLoss {
			a.Refusal = errors.Join(a.Refusal, a.refuseToDeleteTaken())
		}
	}
	return plan.complete(ctx)
}

func runsToTakeBack(runs []history.Run, to, environment string) ([]history.Run, error) {
	if len(runs) == 0 {
		return nil, fmt.Errorf("the environment %s has no run to take back", environment)
	}
	find := func(id string) int { return slices.IndexFunc(runs, func(r history.Run) bool { return r.Run == id }) }
	if to != "" {
		if i := find(to); i >= 0 {
			return runs[i+1:], nil
		}
		return nil, fmt.Errorf("the environment %s has no run %q: see its history", environment, to)
	}
	last := runs[len(runs)-1]
	if last.Result == history.Succeeded || len(last.TakesBack) == 0 {
		return runs[len(runs)-1:], nil
	}
	if i := find(last.TakesBack[0]); i >= 0 {
		return runs[i:], nil
	}
	return nil, fmt.Errorf("the last run is a rollback that did not succeed, and its first run, %s, is no longer listed: name the run to go back to", last.TakesBack[0])
}

// undo is how one app goes back.
type undo struct {
	// entries are what the runs did to the app, oldest first.
	entries []history.RunApp
	// needs are those that it had then, and has now. They order it in reverse, so they are apart from the AppPlan's.
	needs []string
	// now is what the cluster has of it. Its record is nil if the app does not exist.
	now deployed
	// to is the revision to go back to, among those of store. kept means that these are from before a removal.
	to        int
	store     *history.Store
	revisions []history.Revision
	kept      bool
}

// undosOf follows each app of a context through the runs and their renames.
func undosOf(context string, runs []history.Run, has *stored) (undos []*undo) {
	byID := map[string]*undo{}
	for _, run := range runs {
		for _, entry := range run.Apps {
			if entry.Context != context {
				continue
			}
			id := idOf(refOfEntry(entry))
			u := cmp.Or(byID[entry.RenamedFrom], byID[id])
			if u == nil {
				u = &undo{}
				undos = append(undos, u)
			}
			byID[id], u.entries = u, append(u.entries, entry)
			// The run may have ended before the rename.
			for _, name := range []string{entry.RenamedFrom, id} {
				if now, exists := has.apps[name]; exists {
					u.now = now
				}
			}
		}
	}
	return undos
}

// appsToTakeBack leaves out the apps that are as they were, because a run ended before their turn.
func (s *Set) appsToTakeBack(c *Cluster, runs []history.Run, has *stored) (apps []*AppPlan) {
	specs := map[string]*App{}
	for _, spec := range c.All {
		specs[idOf(spec.Ref)] = spec
	}
	for _, u := range undosOf(c.Context, runs, has) {
		first := u.entries[0]
		a := newAppPlan(c, u.formerRef(), nil)
		u.needs = first.Needs
		if a.undo, a.Removes = u, first.Change == history.Added; u.now.record != nil {
			now := refOfRecord(u.now.record)
			if u.needs = slices.Concat(u.needs, u.now.record.Membership.Needs); a.Removes {
				a.App.Name, a.App.StateNamespace, a.id = now.Name, now.StateNamespace, idOf(now)
			} else if idOf(now) != a.id {
				a.renamedFrom = idOf(now)
			}
		}
		if a.spec = cmp.Or(specs[a.id], specs[a.renamedFrom]); a.spec != nil {
			// To roll a failed rollback back would deploy the bad release again.
			a.settings, a.App.Namespace = a.spec.Settings, a.spec.Ref.Namespace
			a.settings.RollbackOnFailure = false
		}
		skipped := s.Narrowed && a.spec != nil && !slices.Contains(c.Apps, a.spec.Ref)
		if !skipped && !a.isAsBefore() {
			apps = append(apps, a)
		}
	}
	return apps
}

func (u *undo) formerRef() app.Ref {
	ref := refOfEntry(u.entries[0])
	if namespace, name, renamed := strings.Cut(u.entries[0].RenamedFrom, "/"); renamed {
		ref.Name, ref.StateNamespace = name, namespace
	}
	return ref
}

func (a *AppPlan) isAsBefore() bool {
	u := a.undo
	if a.Removes || u.now.record == nil {
		return a.Removes && u.now.record == nil
	}
	revisions := u.now.revisions
	return a.renamedFrom == "" && !u.now.record.Stateless && len(revisions) > 0 && revisions[len(revisions)-1].Number == u.entries[0].Before &&
		!slices.ContainsFunc(u.entries, func(e history.RunApp) bool { return e.Change != history.Updated })
}

// findRevision finds the revision that the app ran before the runs, or says why there is none.
func (u *undo) findRevision(ctx context.Context, a *AppPlan) error {
	if a.Removes {
		return nil
	}
	if err := u.findStore(ctx, a.cluster); err != nil {
		return err
	}
	before := u.entries[0].Before
	if before == 0 {
		return errors.New("no revision tells how the app was before")
	}
	if u.to = revisionBefore(u.revisions, before); u.to == 0 {
		return fmt.Errorf("its revision %d is no longer stored; %s says how many are kept", before, option.HistoryMax)
	}
	return nil
}

// findStore finds the revisions that the app had before the runs. An app that is added again starts a new history.
func (u *undo) findStore(ctx context.Context, c *Cluster) (err error) {
	gone := errors.New("the app has been deleted since, and its revisions were not kept")
	for _, entry := range u.entries {
		if entry.Change == history.Added {
			return gone
		} else if entry.Kept.Key == "" {
			continue
		}
		if u.revisions, err = entry.Kept.Revisions(ctx, c.Conn); err != nil || len(u.revisions) > 0 {
			u.store, u.kept = entry.Kept.Store(c.Conn), true
			return err
		}
	}
	if u.now.record == nil {
		return gone
	}
	u.store, u.revisions = history.NewStore(c.Conn, u.now.record.Namespace(), u.now.record.Name()), u.now.revisions
	return nil
}

// revisionBefore returns the newest successful revision up to a number, or that one if the app had never succeeded, or 0.
func revisionBefore(revisions []history.Revision, number int) int {
	count := 0
	for _, r := range slices.Backward(revisions) {
		if r.Number <= number {
			if count++; r.Result == history.Succeeded {
				return r.Number
			}
		}
	}
	if count == number {
		return number
	}
	return 0
}

func (a *AppPlan) planUndo(ctx context.Context, all []*AppPlan, options app.PlanOptions) (*app.Plan, error) {
	if options.AsPrune = a.Removes; a.Removes {
		return a.target.PlanDelete(ctx, options)
	}
	options.RenamedFrom, options.AdoptFrom = a.renamedFrom, slices.Concat(options.AdoptFrom, a.siblingsIn(all))
	u := a.undo
	if u.kept {
		return a.target.PlanRestore(ctx, u.store, u.revisions, u.to, options)
	}
	return a.target.PlanRollbackAmong(ctx, u.store, u.revisions, u.to, options)
}

func (u *undo) taken() sets.Set[string] {
	keys := sets.New[string]()
	for _, entry := range u.entries {
		keys.Insert(entry.Taken...)
	}
	return keys
}

// refuseToDeleteTaken guards the objects that are older than the app which a run added, and go back to no other app.
func (a *AppPlan) refuseToDeleteTaken() error {
	var found refusal.List
	taken := a.undo.taken()
	for _, step := range a.Steps {
		if o := step.Object(); step.Op == diff.Delete && step.Strategy != diff.Orphan && taken.Has(o.Key().String()) {
			found.Addf(o.Key(), "%s", o)
		}
	}
	return found.Refuse(refusal.DataLoss, "Objects that existed before the run would be deleted with the app that took them over",
		"To keep the app, leave it out with %s. To delete them, pass %s.", option.SkipApps, option.AllowDataLoss)
}
