package logs

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// existingLines is how many earlier log lines are shown for a pod that is older than the deploy.
	existingLines = 10
	// finishedGrace and runningGrace are how long Stop waits for the log of a
	// container that has ended, and of one that has not.
	finishedGrace = 2 * time.Second
	runningGrace  = 200 * time.Millisecond
)

// podPaths are the places where an object of any kind, custom ones too, may describe a pod.
var podPaths = [][]string{{"spec", "template"}, {"spec", "jobTemplate", "spec", "template"}}

// Follower streams logs during a deploy. It is safe for concurrent use.
type Follower struct {
	session *session
	all     bool
	watch   func(namespace string) *watcher
	cancel  context.CancelFunc

	mu       sync.Mutex
	watchers map[string]*watcher
	stopped  bool
}

// Follow returns a Follower for the pods with kapp's deploy-logs annotation, or
// for all pods. It sends no request until Add is given an object that needs
// one. Calls of emit and warn never overlap.
func Follow(ctx context.Context, c *cluster.Client, all bool, emit func(Line), warn func(error)) *Follower {
	ctx, cancel := context.WithCancel(ctx)
	// Creation times are in whole seconds of the server's clock.
	policy := deployPolicy{all: all, start: c.Now().Truncate(time.Second)}
	s := newSession(c, policy.choose, emit, warn)
	watch := func(namespace string) *watcher { return s.watch(ctx, namespace) }
	return &Follower{session: s, all: all, watch: watch, cancel: cancel, watchers: map[string]*watcher{}}
}

// Add follows the pods of an object as the server returned it, which may be nil. It does not block.
func (f *Follower) Add(applied *resources.Object) {
	if applied == nil || !inspect.MayRunPods(applied) || !f.all && !asksForLogs(applied) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		return
	}
	f.session.addRoot(applied)
	namespace := applied.GetNamespace()
	if f.watchers[namespace] == nil {
		f.watchers[namespace] = f.watch(namespace)
	}
	select {
	case f.watchers[namespace].newRoots <- struct{}{}:
	default:
	}
}

// Stop gives the last lines of finished containers a moment to arrive. Nothing
// is emitted after it returns.
func (f *Follower) Stop() {
	f.mu.Lock()
	if !f.stopped {
		f.stopped = true
		close(f.session.stopping)
	}
	f.mu.Unlock()

	deadline := time.AfterFunc(finishedGrace, f.cancel)
	defer deadline.Stop()
	f.session.watchers.Wait()
	f.cancel()
	f.session.wait()
}

func asksForLogs(o *resources.Object) bool {
	if manifest.Kind(o) == manifest.Pod {
		return manifest.HasAnnotation(o, names.DeployLogs)
	}
	return slices.ContainsFunc(podPaths, func(path []string) bool {
		return manifest.HasAnnotation(resources.New(manifest.Map(o.Object, path...)), names.DeployLogs)
	})
}

// deployPolicy reads kapp's annotations on a pod.
type deployPolicy struct {
	all   bool
	start time.Time
}

func (p deployPolicy) choose(pod *corev1.Pod, container string) (lines int, chosen bool) {
	lines, values := allLines, []string{"", "for-new", "for-new-or-existing"}
	if pod.CreationTimestamp.Time.Before(p.start) {
		lines, values = existingLines, []string{"for-existing", "for-new-or-existing"}
	}
	value, annotated := pod.Annotations[names.DeployLogs]
	containers := strings.Fields(strings.ReplaceAll(pod.Annotations[names.DeployLogsContainers], ",", " "))
	return lines, (p.all || annotated && slices.Contains(values, value)) &&
		(len(containers) == 0 || slices.Contains(containers, container))
}
