package appset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/history"
)

// keptRuns is how many runs a cluster keeps for each environment.
const keptRuns = 20

// Runs returns the environment's runs on the chosen clusters, oldest first, each with its apps on all of them.
// A revision that no run made is listed as a run of its own, with the id CONTEXT/NAMESPACE/APP@REVISION.
func (s *Set) Runs(ctx context.Context) ([]history.Run, error) {
	runs, _, err := s.readRuns(ctx)
	return runs, err
}

// deployed is what a cluster has of an app.
type deployed struct {
	record    *record.Record
	revisions []history.Revision
}

// stored is what a cluster has of an environment. apps are by their ids.
type stored struct {
	runs []history.Run
	apps map[string]deployed
}

// readRuns also returns what each cluster has, by its id.
func (s *Set) readRuns(ctx context.Context) ([]history.Run, map[string]*stored, error) {
	if err := s.Check(ctx); err != nil {
		return nil, nil, err
	}
	clusters, byID := sameClusters(s.Clusters), map[string]*stored{}
	found := make([][]history.Run, len(clusters))
	for _, contexts := range clusters {
		byID[contexts[0].id] = &stored{apps: map[string]deployed{}}
	}
	if err := cluster.Each(clusters, func(i int, contexts []*Cluster) error {
		has := byID[contexts[0].id]
		if err := s.read(ctx, contexts, has); err != nil {
			return contexts[0].named(err)
		}
		found[i] = s.runsOn(contexts, has)
		return nil
	}); err != nil {
		return nil, nil, err
	}
	// What lies before the oldest run of a cluster that has dropped some is known only in part.
	var known time.Time
	for _, has := range byID {
		if len(has.runs) >= keptRuns && has.runs[0].Time.After(known) {
			known = has.runs[0].Time
		}
	}
	runs := lists.Map(lists.GroupBy(slices.Concat(found...), func(r history.Run) string { return r.Run }), mergeRun)
	runs = slices.DeleteFunc(runs, func(r history.Run) bool { return len(r.Apps) == 0 || r.Time.Before(known) })
	slices.SortStableFunc(runs, byTime)
	return runs, byID, nil
}

func byTime(a, b history.Run) int { return a.Time.Compare(b.Time) }

// sameClusters groups the contexts that lead to one cluster.
func sameClusters(clusters []*Cluster) [][]*Cluster {
	return lists.GroupBy(clusters, func(c *Cluster) string { return c.id })
}

func (s *Set) read(ctx context.Context, contexts []*Cluster, into *stored) error {
	c := &Cluster{Context: contexts[0].Context, Conn: contexts[0].Conn}
	for _, other := range contexts {
		c.All = append(c.All, other.All...)
	}
	records, err := s.members(ctx, c)
	if err != nil {
		return err
	}
	refs := lists.Map(records, refOfRecord)
	namespaces := stateNamespaces(slices.Concat(refs, c.refs()))
	if into.runs, err = listRuns(ctx, s.runStore(c), namespaces); err != nil {
		return err
	}
	for _, run := range into.runs {
		if run.Unreadable != nil {
			return run.Unreadable
		}
	}
	stores := lists.Map(refs, func(ref app.Ref) *history.Store { return history.NewStore(c.Conn, ref.StateNamespace, ref.Name) })
	revisions, err := history.ListAll(ctx, stores)
	for i, listed := range revisions {
		into.apps[idOf(refs[i])] = deployed{records[i], listed}
	}
	return err
}

func (s *Set) runStore(c *Cluster) history.Runs {
	return history.Runs{Conn: c.Conn, Project: s.Name, Environment: s.Environment, Instance: s.Instance}
}

func (c *Cluster) refs() []app.Ref { return lists.Map(c.All, func(a *App) app.Ref { return a.Ref }) }

func stateNamespaces(refs []app.Ref) []string {
	return sets.List(sets.New(lists.Map(refs, stateNamespace)...))
}

// listRuns returns a cluster's runs, oldest first. The namespaces are for a user who may not list them all.
func listRuns(ctx context.Context, store history.Runs, namespaces []string) ([]history.Run, error) {
	runs, err := store.List(ctx, "")
	if cluster.IsDenied(err) {
		found := make([][]history.Run, len(namespaces))
		err = cluster.First(cluster.Each(namespaces, func(i int, namespace string) (err error) {
			if found[i], err = store.List(ctx, namespace); cluster.IsDenied(err) {
				return nil
			}
			return err
		}))
		runs = slices.Concat(found...)
	}
	if err != nil {
		return nil, fmt.Errorf("listing the environment's runs: %w", err)
	}
	slices.SortFunc(runs, byTime)
	return runs, nil
}

// runsOn returns a cluster's runs, with the apps of the chosen contexts. Where a run is not stored, its revisions stand
// in: a first run can be killed before any namespace exists to store it in.
func (s *Set) runsOn(contexts []*Cluster, has *stored) (runs []history.Run) {
	ids := sets.New[string]()
	contextOf := s.contextFinder(contexts)
	for _, run := range has.runs {
		// A run that was being moved to another namespace is there twice.
		if ids.Has(run.Run) {
			continue
		}
		ids.Insert(run.Run)
		for i := range run.Apps {
			run.Apps[i].Context = contextOf(run.Apps[i])
		}
		run.Apps = slices.DeleteFunc(run.Apps, func(a history.RunApp) bool { return a.Context == "" })
		runs = append(runs, run)
	}
	for _, id := range sets.List(sets.KeySet(has.apps)) {
		r := has.apps[id].record
		entry := history.RunApp{Name: r.Name(), Namespace: r.Namespace(), StateNamespace: r.Namespace(), Needs: r.Membership.Needs}
		entry.Context = contextOf(entry)
		for _, revision := range has.apps[id].revisions {
			if entry.Context != "" && !ids.Has(revision.Run) {
				runs = append(runs, runOfRevision(entry, revision))
			}
		}
	}
	return runs
}

func runOfRevision(entry history.RunApp, r history.Revision) history.Run {
	if entry.Change, entry.Before = history.Updated, r.Number-1; r.Installs {
		entry.Change = history.Added
	}
	run := history.Run{Origin: r.Origin, Time: r.Time, User: r.User, Result: history.Unfinished, Apps: []history.RunApp{entry}}
	if r.Run == "" {
		run.Run, run.Result = fmt.Sprintf("%s/%s@%d", entry.Context, idOf(refOfEntry(entry)), r.Number), r.Result
	}
	return run
}

// contextFinder returns a function that tells which of a cluster's chosen contexts an app belongs to, if any.
func (s *Set) contextFinder(contexts []*Cluster) func(history.RunApp) string {
	owners, elsewhere := map[string]string{}, sets.New(s.Elsewhere...)
	for _, c := range contexts {
		for _, spec := range c.All {
			owners[idOf(spec.Ref)] = c.Context
		}
	}
	return func(a history.RunApp) string {
		id := idOf(refOfEntry(a))
		if slices.ContainsFunc(contexts, func(c *Cluster) bool { return c.Context == a.Context }) {
			return cmp.Or(owners[id], a.Context)
		} else if elsewhere.Has(id) {
			return owners[id]
		}
		return cmp.Or(owners[id], contexts[0].Context)
	}
}

// mergeRun joins the parts of a run. It has succeeded only if all of them say so.
func mergeRun(parts []history.Run) history.Run {
	run := slices.MinFunc(parts, byTime)
	run.Apps = nil
	seen := sets.New[[2]string]()
	for _, part := range parts {
		for _, a := range part.Apps {
			if key := [2]string{a.Context, idOf(refOfEntry(a))}; !seen.Has(key) {
				seen.Insert(key)
				run.Apps = append(run.Apps, a)
			}
		}
		if run.Result == history.Succeeded || part.Result == history.Failed {
			run.Result = part.Result
		}
	}
	return run
}

func refOfEntry(a history.RunApp) app.Ref {
	return app.Ref{Name: a.Name, Namespace: a.Namespace, StateNamespace: a.StateNamespace}
}
