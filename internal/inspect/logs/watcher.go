package logs

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// maxSilence is how long a watch may go without events before the pods are listed again. A proxy may be buffering the events.
const maxSilence = 9 * time.Second

// watcher finds the logs to read in one namespace, or in all of them for a
// cluster-scoped root. One goroutine uses it.
type watcher struct {
	*session
	query    cluster.Query
	ancestry *inspect.Ancestry
	pods     map[types.UID]*corev1.Pod
	// earlier holds the runs that had started by the first list. The log of any other run is read from its start.
	earlier map[run]bool
	// newRoots signals that a root was added, so pods that were skipped must be checked again.
	newRoots chan struct{}
}

func (s *session) newWatcher(namespace string) *watcher {
	query := cluster.Query{Kind: manifest.Pod.WithVersion("v1"), Namespace: namespace}
	return &watcher{session: s, query: query, ancestry: inspect.NewAncestry(s.client), newRoots: make(chan struct{}, 1)}
}

// watch follows the logs of a namespace in the background.
func (s *session) watch(ctx context.Context, namespace string) *watcher {
	w := s.newWatcher(namespace)
	s.watchers.Go(func() { w.run(ctx) })
	return w
}

// run lists and watches pods, and lists again whenever the watch ends. If watching is forbidden, that amounts to polling.
func (w *watcher) run(ctx context.Context) {
	for {
		version, err := w.list(ctx)
		if err == nil && version == "" {
			return
		} else if err == nil {
			w.followPods(ctx)
			w.followChanges(ctx, version)
		}
		if !w.shouldRetry(ctx, err) {
			break
		}
	}
	select {
	case <-w.stopping:
		w.finish(ctx)
	default:
	}
}

// list reads the pods and returns the resourceVersion to watch from, or "" if there is nothing to watch.
func (w *watcher) list(ctx context.Context) (string, error) {
	list, err := w.client.List(ctx, w.query)
	if cluster.IsDenied(err) && w.query.Namespace == "" {
		return "", nil // most cluster-scoped objects have no pods, so few users would miss any
	} else if err != nil {
		return "", fmt.Errorf("listing pods for their logs: %w", err)
	}
	w.pods = map[types.UID]*corev1.Pod{}
	for _, o := range list.Items {
		w.pods[o.GetUID()] = inspect.AsPod(o)
	}
	if w.earlier == nil {
		w.earlier = map[run]bool{}
		for _, pod := range w.pods {
			for _, status := range inspect.ContainerStatuses(pod) {
				w.earlier[runOf(pod, status)] = inspect.HasRun(status)
			}
		}
	}
	return list.ResourceVersion, nil
}

func runOf(pod *corev1.Pod, status corev1.ContainerStatus) run {
	return run{pod.UID, status.Name, status.RestartCount}
}

func (w *watcher) followChanges(ctx context.Context, version string) {
	changes, err := w.client.Watch(ctx, w.query, version)
	if err != nil {
		return
	}
	defer changes.Stop()
	for {
		select {
		case <-w.stopping:
			return
		case <-time.After(maxSilence):
			return
		case <-w.newRoots:
			w.followPods(ctx)
		case change := <-changes.ResultChan():
			content, ok := change.Object.(*unstructured.Unstructured)
			if !ok || change.Type == watch.Error {
				return
			}
			if change.Type == watch.Deleted {
				delete(w.pods, content.GetUID())
			} else if change.Type != watch.Bookmark {
				pod := inspect.AsPod(resources.New(content.Object))
				w.pods[pod.UID] = pod
				w.followPod(ctx, pod)
			}
		}
	}
}

func (w *watcher) followPods(ctx context.Context) {
	for _, pod := range w.pods {
		w.followPod(ctx, pod)
	}
}

func (w *watcher) followPod(ctx context.Context, pod *corev1.Pod) {
	for _, log := range w.newLogs(ctx, pod) {
		w.readers.Go(func() { w.follow(ctx, log) })
	}
}

// newLogs returns the logs of a pod that should be read, each only once in a session.
func (w *watcher) newLogs(ctx context.Context, pod *corev1.Pod) []containerLog {
	var logs []containerLog
	for _, status := range inspect.ContainerStatuses(pod) {
		lines, chosen := w.choose(pod, status.Name)
		if !chosen || !inspect.HasRun(status) || !w.belongs(ctx, pod) {
			continue
		}
		if !w.earlier[runOf(pod, status)] {
			lines = allLines
		}
		log := containerLog{pod.Namespace, pod.Name, status.Name, lines, make(chan struct{})}
		if _, known := w.opened.LoadOrStore(runOf(pod, status), log.done); !known {
			logs = append(logs, log)
		}
	}
	return logs
}

func (w *watcher) belongs(ctx context.Context, pod *corev1.Pod) bool {
	belongs, err := w.ancestry.Reaches(ctx, pod, w.isRoot)
	if err != nil && ctx.Err() == nil {
		w.warn(fmt.Errorf("finding the owners of pods: %w", err))
	}
	return belongs
}

// finish lists the pods once more, in case the watch is behind, and waits for the logs of containers that have ended.
// Running containers get only runningGrace.
func (w *watcher) finish(ctx context.Context) {
	if _, err := w.list(ctx); err != nil {
		return
	}
	w.followPods(ctx)
	moment, cancel := context.WithTimeout(ctx, runningGrace)
	defer cancel()
	for _, pod := range w.pods {
		for _, status := range inspect.ContainerStatuses(pod) {
			limit := ctx
			if status.State.Running != nil {
				limit = moment
			}
			if done, opened := w.opened.Load(runOf(pod, status)); opened {
				select {
				case <-done.(chan struct{}):
				case <-limit.Done():
				}
			}
		}
	}
}
