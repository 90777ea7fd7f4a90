// Package forecast says which pods of a plan will not start. The API server's dry run judges a
// workload and never its pods, so each cause is checked here against the cluster as the plan will leave it.
//
// A wrong refusal is worse than no forecast. So a finding is certain only where nothing in sight
// could prove it wrong, and a read that fails skips its check and fails nothing.
package forecast

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// The causes, as a plan's JSON names them.
const (
	Admission = "admission"
	Quota     = "quota"
	Missing   = "missing"
	NoNode    = "no-node"
)

// Finding is a reason why pods of a workload will not start.
type Finding struct {
	// Workload has the line to blame as its Source. Under a quota on storage it may be a claim.
	Workload       *resources.Object
	Cause, Message string
	// Awaited means that the plan would wait for those pods.
	Certain, Awaited bool
}

// App is the plan of one app.
type App struct {
	// ID names the app in the After of others, which lists the apps that are applied first.
	ID    string
	After sets.Set[string]
	Steps []*clusterapply.Step
	// Live is the app's objects.
	Live map[resources.Key]*resources.Object
	// Manifest returns the manifest of a live object, or nil.
	Manifest     func(resources.Key) *resources.Object
	FieldManager string
	Mode         diff.Mode
	// Awaits tells whether the wait for a workload lasts until all its pods have started.
	Awaits func(*resources.Object) bool
}

// run is the apps that are deployed to one cluster together.
type run struct {
	*Reader
	apps []*App
	// changes are the steps that create, alter or delete an object. Those of one key are in the order of their stages.
	changes map[resources.Key][]change
	byKind  map[schema.GroupKind][]change
}

type change struct {
	*clusterapply.Step
	app *App
}

// result returns the object as the step leaves it, or nil.
func (c change) result() *resources.Object {
	if c.Op == diff.Delete {
		return nil
	}
	return cmp.Or(c.After, c.Desired)
}

func newRun(reader *Reader, apps []*App) *run {
	r := &run{Reader: reader, apps: apps, changes: map[resources.Key][]change{}, byKind: map[schema.GroupKind][]change{}}
	for _, app := range apps {
		for _, step := range slices.SortedStableFunc(slices.Values(app.Steps), func(a, b *clusterapply.Step) int { return a.Stage - b.Stage }) {
			if key := step.Object().Key(); step.ChangesContent() && step.Strategy != diff.Orphan || step.Op == diff.Exists {
				r.changes[key] = append(r.changes[key], change{step, app})
				r.byKind[key.GroupKind()] = append(r.byKind[key.GroupKind()], change{step, app})
			}
		}
	}
	return r
}

// changesAny reports whether a change of a kind that passes one test passes the other.
func (r *run) changesAny(ofKind func(schema.GroupKind) bool, test func(change) bool) bool {
	for kind, changes := range r.byKind {
		if ofKind(kind) && slices.ContainsFunc(changes, test) {
			return true
		}
	}
	return false
}

// changesIn reports whether the run changes an object of a kind in a namespace.
func (r *run) changesIn(kind schema.GroupKind, namespace string) bool {
	return slices.ContainsFunc(r.byKind[kind], func(c change) bool { return c.Object().GetNamespace() == namespace })
}

// afterwards lists the objects of a kind in a namespace as the run will leave them.
func (r *run) afterwards(ctx context.Context, kind schema.GroupVersionKind, namespace string) (_ []*resources.Object, known bool) {
	live, known := r.list(ctx, cluster.Query{Kind: kind, Namespace: namespace})
	objects := slices.DeleteFunc(slices.Clone(live), func(o *resources.Object) bool { return r.changes[o.Key()] != nil })
	for _, c := range r.byKind[kind.GroupKind()] {
		if o, all := c.result(), r.changes[c.Object().Key()]; o != nil && o.GetNamespace() == namespace && c == all[len(all)-1] {
			objects = append(objects, o)
		}
	}
	return objects, known
}

// Judge returns the findings of each of the apps that are deployed to one cluster together.
func Judge(ctx context.Context, reader *Reader, apps ...*App) map[*App][]Finding {
	r := newRun(reader, apps)
	workloads := r.workloads()
	_ = cluster.Each(workloads, func(_ int, w *workload) error {
		if w.starts() && r.podCount(ctx, w) > 0 {
			var reading sync.WaitGroup
			defer reading.Wait()
			r.listAhead(ctx, &reading, w.namespace())
			r.checkAdmission(ctx, w)
			r.checkReferences(ctx, w)
			r.checkNodes(ctx, w)
		}
		return nil
	})
	claims := r.growingClaims()
	r.checkQuotas(ctx, workloads, claims)

	findings := map[*App][]Finding{}
	for _, w := range slices.Concat(workloads, claims, r.checkUnchanged(ctx, workloads)) {
		findings[w.app] = append(findings[w.app], w.findings...)
	}
	for app, list := range findings {
		slices.SortStableFunc(list, func(a, b Finding) int {
			return cmp.Or(manifest.Compare(a.Workload, b.Workload), strings.Compare(a.Message, b.Message))
		})
		// A hook may run twice, and several containers may need the same key.
		findings[app] = slices.CompactFunc(list, func(a, b Finding) bool {
			return a.Workload.Key() == b.Workload.Key() && a.Message == b.Message
		})
	}
	return findings
}
