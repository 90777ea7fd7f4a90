package appset

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

// closingTime is how long the result of a run may take to store after a signal.
const closingTime = 10 * time.Second

// recorder stores one run, on each cluster before the first app there changes.
type recorder struct {
	run      history.Run
	clusters []*clusterRecorder
}

// clusterRecorder stores a run on one cluster.
type clusterRecorder struct {
	*Cluster
	store history.Runs
	warn  func(string)
	// earlier are the stored runs, oldest first.
	earlier []history.Run
	// searched may hold earlier runs. going are the namespaces that the run deletes.
	searched []string
	going    sets.Set[string]
	changing []*AppPlan
	// user is who deploys, as this cluster names them.
	user string

	mu sync.Mutex
	// namespaces may take the run, the best first. One that an app creates is added when that app has ended.
	namespaces []string
	entries    map[*AppPlan]*history.RunApp
	// storedIn is the namespace that holds the run, once one does. Until then refused may say why none does.
	storedIn string
	refused  error
}

// newRecorder reads what the run has to note. It returns nil, and sends no request, for an apply that is no run.
func (p *Plan) newRecorder(ctx context.Context, options app.ApplyOptions) (*recorder, error) {
	first := slices.IndexFunc(p.Apps, func(a *AppPlan) bool { return a.ChangesApp() })
	if p.Project == "" || p.deletes || p.waits || p.Refusal != nil || first < 0 {
		return nil, nil
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	r := &recorder{run: history.Run{Time: time.Now().UTC(), Result: history.Unfinished, TakesBack: p.TakesBack}}
	for _, apps := range byCluster(p.Apps) {
		r.clusters = append(r.clusters, p.newClusterRecorder(apps))
	}
	r.clusters = slices.DeleteFunc(r.clusters, func(c *clusterRecorder) bool { return len(c.changing) == 0 })
	if err := cluster.Each(r.clusters, func(_ int, c *clusterRecorder) error { return c.read(ctx) }); err != nil {
		return nil, err
	}
	r.run.User, r.run.Origin = r.clusters[0].user, p.Apps[first].target.Origin()
	for _, c := range r.clusters {
		// Runs are ordered by time, and the clock of the last one's machine may be ahead.
		if n := len(c.earlier); n > 0 && !r.run.Time.After(c.earlier[n-1].Time) {
			r.run.Time = c.earlier[n-1].Time.Add(time.Millisecond)
		}
	}
	r.run.Run, r.run.Message = r.run.Time.Format("20060102-150405-")+strings.ToLower(rand.Text()[:4]), options.Message
	for _, a := range slices.Concat(p.Apps[first:first+1], p.Apps) {
		r.run.Commit = cmp.Or(r.run.Commit, a.Commit)
		r.run.Commit.Dirty = r.run.Commit.Dirty || a.Commit.Dirty && a.Commit.ID == r.run.Commit.ID
	}
	return r, nil
}

func (p *Plan) newClusterRecorder(apps []*AppPlan) *clusterRecorder {
	c := &clusterRecorder{Cluster: apps[0].cluster, warn: apps[0].warn, going: sets.New[string](), entries: map[*AppPlan]*history.RunApp{}}
	c.store = history.Runs{Conn: c.Conn, Project: p.Project, Environment: p.Environment, Instance: p.Instance}
	refs := c.refs()
	inExisting := lists.Filter(refs, func(ref app.Ref) bool { return c.members == nil || c.members.Has(idOf(ref)) })
	for _, a := range apps {
		if refs = append(refs, a.App); a.ChangesApp() {
			c.changing, c.entries[a] = append(c.changing, a), &history.RunApp{}
		}
		if !a.CreatesStateNamespace() {
			inExisting = append(inExisting, a.App)
		}
		for _, step := range a.Steps {
			if step.Op == diff.Delete && step.Strategy != diff.Orphan && manifest.Kind(step.Object()) == manifest.Namespace {
				c.going.Insert(step.Object().GetName())
			}
		}
	}
	c.searched, c.namespaces = stateNamespaces(refs), stateNamespaces(inExisting)
	return c
}

func (c *clusterRecorder) read(ctx context.Context) (err error) {
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { c.user = c.changing[0].target.ClusterUser(ctx) })
	if c.earlier, err = listRuns(ctx, c.store, c.searched); err != nil {
		return c.named(err)
	}
	// A run that cannot be read must not stop the deploy, and may be a newer version's to trim.
	if c.earlier = slices.DeleteFunc(c.earlier, func(r history.Run) bool { return r.Unreadable != nil }); len(c.earlier) > 0 {
		c.namespaces = slices.Insert(c.namespaces, 0, c.earlier[len(c.earlier)-1].Namespace)
	}
	c.namespaces = slices.DeleteFunc(c.namespaces, c.going.Has)
	return cluster.Each(c.changing, func(_ int, a *AppPlan) (err error) {
		entry := c.entries[a]
		*entry, err = a.ForRun(ctx)
		// A delete that was cut short may have lost revisions since they were kept.
		if last := c.lastEntry(a.id); a.Removes && a.Deleting() && last.Change == history.Removed {
			entry.Before, entry.Kept = last.Before, last.Kept
		}
		entry.Context = a.Context
		return err
	})
}

func (c *clusterRecorder) lastEntry(id string) history.RunApp {
	for _, run := range slices.Backward(c.earlier) {
		if i := slices.IndexFunc(run.Apps, func(a history.RunApp) bool { return idOf(refOfEntry(a)) == id }); i >= 0 {
			return run.Apps[i]
		}
	}
	return history.RunApp{}
}

// recording returns an applier that first stores what must outlast a crash during the app's apply.
func (r *recorder) recording(ctx context.Context, apply applier) applier {
	return func(a *AppPlan, options app.ApplyOptions) (app.Result, error) {
		if i := slices.IndexFunc(r.clusters, func(c *clusterRecorder) bool { return c.entries[a] != nil }); i >= 0 {
			c := r.clusters[i]
			if err := c.before(ctx, a, r.run); err != nil {
				return app.Result{}, err
			}
			options.Run, options.User = r.run.Run, c.user
			defer c.addNamespace(stateNamespace(a.App))
		}
		return apply(a, options)
	}
}

func (c *clusterRecorder) addNamespace(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.namespaces, name) && !c.going.Has(name) {
		c.namespaces = append(c.namespaces, name)
	}
}

func (c *clusterRecorder) before(ctx context.Context, a *AppPlan, run history.Run) error {
	c.mu.Lock()
	var err error
	if c.storedIn == "" && c.refused == nil {
		err = c.save(ctx, run, c.changing)
	}
	kept, stored := c.entries[a].Kept, c.storedIn != ""
	c.mu.Unlock()
	if err != nil || kept.Key == "" || !stored {
		return err
	}
	if err = kept.Fill(ctx, c.Conn, history.NewStore(c.Conn, a.App.StateNamespace, a.App.Name)); isRefused(err) {
		c.warn(fmt.Sprintf("the revisions of app '%s' are not kept, so no rollback brings it back: %v", a.App.Name, err))
	} else if err != nil {
		return fmt.Errorf("keeping the app's revisions for a rollback: %w", err)
	}
	return nil
}

// isRefused reports whether the cluster will not have a write. The run goes on without it, since it may be the repair.
func isRefused(err error) bool {
	return apierrors.IsForbidden(err) || cluster.IsDeniedByAdmission(err) || cluster.IsWebhookDown(err)
}

// save stores the run in the first namespace that takes it. It does nothing while none exists.
func (c *clusterRecorder) save(ctx context.Context, run history.Run, apps []*AppPlan) error {
	namespaces := c.namespaces
	if c.storedIn != "" {
		namespaces = []string{c.storedIn}
	}
	for _, run.Namespace = range namespaces {
		run.Apps = lists.Map(apps, func(a *AppPlan) history.RunApp { return c.entryIn(run, a) })
		switch err := c.store.Save(ctx, run, c.storedIn != ""); {
		case isRefused(err):
			c.refused = err
		case apierrors.IsNotFound(err):
		case err != nil:
			return fmt.Errorf("storing the run: %w", err)
		default:
			for i, a := range apps {
				c.entries[a].Kept = run.Apps[i].Kept
			}
			c.storedIn, c.refused = run.Namespace, nil
			return c.rescueEarlier(ctx)
		}
	}
	return nil
}

// entryIn leaves a removed app's revisions in its own namespace, and so with the same readers, unless that goes too.
func (c *clusterRecorder) entryIn(run history.Run, a *AppPlan) history.RunApp {
	entry := *c.entries[a]
	if a.Removes && entry.Kept.Key == "" && entry.Before > 0 {
		if entry.Kept = history.NewKept(entry.StateNamespace, run.Run, a.id); c.going.Has(entry.StateNamespace) {
			entry.Kept.Namespace = run.Namespace
		}
	}
	return entry
}

// rescueEarlier copies the runs out of the namespaces that this one deletes.
func (c *clusterRecorder) rescueEarlier(ctx context.Context) error {
	for i := range c.earlier {
		if run := &c.earlier[i]; c.going.Has(run.Namespace) {
			run.Namespace = c.storedIn
			if err := c.store.Save(ctx, *run, false); err != nil && !isRefused(err) {
				return fmt.Errorf("moving the run %s: %w", run.Run, err)
			}
		}
	}
	return nil
}

// end stores the result, even after a signal, and drops the oldest runs. It reports whether any app was started.
func (r *recorder) end(ctx context.Context, outcomes []Outcome, failure error) (started bool) {
	ctx, cancel := record.Outlive(ctx, closingTime)
	defer cancel()
	if r.run.Result = history.Succeeded; failure != nil {
		r.run.Result = history.Failed
	}
	ran := sets.New[*AppPlan]()
	for _, o := range outcomes {
		if o.Started {
			ran.Insert(o.App)
		}
	}
	for _, c := range r.clusters {
		c.changing = slices.DeleteFunc(c.changing, func(a *AppPlan) bool { return !ran.Has(a) })
		started = started || len(c.changing) > 0
	}
	_ = cluster.Each(r.clusters, func(_ int, c *clusterRecorder) error {
		if len(c.changing) == 0 {
			return nil
		}
		var err error
		for _, old := range c.earlier[:max(0, len(c.earlier)+1-keptRuns)] {
			err = errors.Join(err, c.store.Delete(ctx, old))
		}
		// Whoever may not write Secrets has been warned of that by each app.
		if err = errors.Join(err, c.save(ctx, r.run, c.changing)); err != nil || c.refused != nil && !cluster.IsDenied(c.refused) {
			c.warn(c.named(fmt.Errorf("the history of runs is not up to date: %w", cmp.Or(err, c.refused))).Error())
		}
		return nil
	})
	return started
}

// forgetRuns deletes the runs of an environment that is gone, with the revisions that they keep.
func (s *Set) forgetRuns(ctx context.Context, deleted []*AppPlan) error {
	return cluster.Each(sameClusters(s.Clusters), func(_ int, contexts []*Cluster) error {
		c := contexts[0]
		store := s.runStore(c)
		refs := slices.Concat(c.refs(), lists.Map(deleted, func(a *AppPlan) app.Ref { return a.App }))
		runs, err := listRuns(ctx, store, stateNamespaces(refs))
		contextOf := s.contextFinder(contexts)
		for _, run := range runs {
			// A context that was not chosen may lead to the same cluster.
			if run.Unreadable == nil && !slices.ContainsFunc(run.Apps, func(a history.RunApp) bool { return contextOf(a) == "" }) {
				err = errors.Join(err, store.Delete(ctx, run))
			}
		}
		if err != nil {
			return c.named(err)
		}
		return nil
	})
}
