package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/inuse"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// stillNeeded is what a plan knows of the objects that have left the input, but are in use.
type stillNeeded struct {
	// late is nil if the plan deletes nothing.
	late *lateUse
	// kept are those that the plan does not prune.
	kept    []resources.Key
	remarks []string
}

// withoutObjectsInUse leaves out the prunes of what the app still needs. A later deploy prunes those.
func withoutObjectsInUse(ctx context.Context, sc *scope, prunes []*clusterapply.Step, changes []*diff.Change, allHooks []hooks.Manifest) ([]*clusterapply.Step, stillNeeded, error) {
	if sc.request.lenient || !slices.ContainsFunc(prunes, guard.Destroys) {
		return prunes, stillNeeded{}, nil
	}
	needed := stillNeeded{late: &lateUse{finder: newUseFinder(sc, prunes, changes, allHooks), warn: sc.app.warn}}
	reasons := inuse.Reasons{}
	if earlier := sc.request.keptInUse; earlier != nil {
		for _, key := range *earlier {
			reasons[key] = "it was in use when the plan was made"
		}
	} else {
		var err error
		if reasons, err = needed.late.finder.Find(ctx); err != nil {
			return nil, stillNeeded{}, err
		}
	}
	prunes = slices.DeleteFunc(slices.Clone(prunes), func(step *clusterapply.Step) bool {
		why := reasons[step.Live.Key()]
		if why != "" {
			needed.kept, needed.remarks = append(needed.kept, step.Live.Key()), append(needed.remarks, describeKept(step.Live, why))
		}
		return why != ""
	})
	slices.Sort(needed.remarks)
	return prunes, needed, nil
}

func describeKept(o *resources.Object, why string) string {
	return fmt.Sprintf("%s has left the input, but stays for a later deploy to prune: %s", o, why)
}

func newUseFinder(sc *scope, prunes []*clusterapply.Step, changes []*diff.Change, allHooks []hooks.Manifest) inuse.Finder {
	f := inuse.Finder{Client: sc.app.client}
	staying, rolledOut := maps.Clone(sc.live.objects), sets.New[resources.Key]()
	maps.DeleteFunc(staying, func(_ resources.Key, o *resources.Object) bool { return !manifest.Deployed(o) })
	for _, step := range prunes {
		if guard.Destroys(step) {
			f.Leaving = append(f.Leaving, step.Live)
			delete(staying, step.Live.Key())
		}
	}
	lagging := maps.Clone(staying)
	for _, change := range changes {
		key, result := change.Desired.Key(), cmp.Or(change.Live, change.Desired)
		if change.ChangesContent() {
			result = cmp.Or(change.After, change.Desired)
		}
		if staying[key] = result; change.Live != nil {
			lagging[key] = change.Live
		}
		if !sc.request.NoWait && !manifest.Unowned(change.Desired) && inuse.RollsOut(result) {
			rolledOut.Insert(key)
		}
	}
	maps.DeleteFunc(lagging, func(key resources.Key, _ *resources.Object) bool { return rolledOut.Has(key) })
	f.Staying = append(slices.SortedFunc(maps.Values(staying), manifest.Compare), hooks.Objects(allHooks)...)
	f.Lagging = slices.SortedFunc(maps.Values(lagging), manifest.Compare)
	return f
}

// lateUse looks once more for users when the first prune starts, since a CronJob may have made a Job after the plan was made.
type lateUse struct {
	finder inuse.Finder
	warn   warner

	mu sync.Mutex
	// reasons is nil until then.
	reasons inuse.Reasons
}

// spares is clusterapply.Options.Spare.
func (l *lateUse) spares(ctx context.Context, live *resources.Object) (_ bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reasons == nil {
		if l.reasons, err = l.finder.Find(ctx); err != nil {
			return false, err
		}
	}
	why := l.reasons[live.Key()]
	if why != "" {
		l.warn(describeKept(live, why))
	}
	return why != "", nil
}

// spared reports whether an object has stayed, once the steps have ended. l may be nil.
func (l *lateUse) spared(key resources.Key) bool { return l != nil && l.reasons[key] != "" }
