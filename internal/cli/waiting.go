package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// causesInterval is how often awaited objects are checked for why they are not ready. A shorter wait costs no request.
const causesInterval = 2 * time.Second

// tellCauses shows why the awaited objects are not ready, until the context ends or a cause lasts longer than --fail-after.
func (s *session) tellCauses(ctx context.Context, progress *ui.Progress, limit blockLimit) {
	var blocked blockages
	for pause := causesInterval; cluster.Sleep(ctx, pause) == nil; {
		started := time.Now()
		var steps []*clusterapply.Step
		var roots []*resources.Object
		for _, event := range progress.Awaited() {
			if event.Object != nil {
				steps, roots = append(steps, event.Step), append(roots, event.Object)
			}
		}
		causes := inspect.WhyWaiting(ctx, s.client, roots)
		for i, findings := range causes {
			progress.Causes(steps[i], inspect.Masked(findings, s.secrets.text))
			if steps[i].Hook {
				s.hookLogs.note(ctx, s.client, roots[i], findings)
			}
		}
		blocked = blocked.next(steps, causes, started)
		if err := limit.check(blocked, started); err != nil {
			// The channel has no buffer, so if the apply has ended meanwhile, the error cannot stay
			// there and abort its rollback.
			select {
			case limit.abort <- err:
			case <-ctx.Done():
			}
			return
		}
		// If the requests were slow, pause longer, to limit the load on the API server.
		pause = max(causesInterval, 5*time.Since(started))
	}
}

// The dependents of awaited objects are first listed after childrenDelay, and then every childrenInterval.
const (
	childrenDelay    = 500 * time.Millisecond
	childrenInterval = 3 * time.Second
)

// inspectWaits keeps giving a display the dependents of its awaited objects and why they are not ready, until stop is called.
func (s *session) inspectWaits(ctx context.Context, progress *ui.Progress, limit blockLimit) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var lookups sync.WaitGroup
	if s.showChildren && s.ui.Decorated() {
		lookups.Go(func() {
			for pause := childrenDelay; cluster.Sleep(ctx, pause) == nil; pause = childrenInterval {
				s.listChildren(ctx, progress)
			}
		})
	}
	if s.explain || limit.after > 0 {
		lookups.Go(func() { s.tellCauses(ctx, progress, limit) })
	}
	return func() {
		cancel()
		lookups.Wait()
	}
}

// listChildren shows the workloads and pods below each awaited object. They are only displayed, and do not affect the wait.
func (s *session) listChildren(ctx context.Context, progress *ui.Progress) {
	events := map[*resources.Object]clusterapply.Event{}
	var roots []*resources.Object
	for _, event := range progress.Awaited() {
		if o := event.Object; o != nil && inspect.MayRunPods(o) && !manifest.HasAnnotation(o, names.DisableAssociatedWait) {
			events[o], roots = event, append(roots, o)
		}
	}
	if len(roots) == 0 {
		return
	}
	descendants, err := inspect.Descendants(ctx, s.client, roots)
	if err != nil {
		return
	}
	children := map[*resources.Object][]ui.Child{}
	var root *resources.Object
	for _, node := range inspect.Tree(slices.Concat(roots, descendants)) {
		if node.Depth == 0 {
			root = node.Object
		} else {
			children[root] = append(children[root], ui.Child{Object: node.Object, State: s.stateOf(node.Object)})
		}
	}
	for _, root := range roots {
		progress.Children(events[root], children[root])
	}
}

// stateOf returns the readiness of an object that a controller made. It ignores the Config's wait rules.
func (s *session) stateOf(o *resources.Object) clusterapply.State {
	state := readiness.Judge{KappRules: s.plan.Readiness}.State(o, time.Now(), nil)
	return clusterapply.State{Status: string(state.Status), Message: s.secrets.text(state.Message)}
}
