// Package logs streams the logs of an app's pods, for the logs command and
// during a deploy.
package logs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/kapp/filter"
	"github.com/deployer/deployer/pkg/resources"
)

// allLines asks for a log from its start.
const allLines = -1

// Line is one line of a container's log, without its line ending and not escaped.
type Line struct{ Pod, Container, Text string }

// Options choose what Stream shows.
type Options struct {
	Follow bool
	// Lines is how many of each container's earlier lines to show; -1 for all.
	Lines int
	// PodName and Containers take wildcards. Left empty, they match everything.
	PodName    string
	Containers []string
}

func (o Options) choose(pod *corev1.Pod, container string) (lines int, chosen bool) {
	named := func(pattern string) bool { return filter.Wildcard(pattern, container) }
	return o.Lines, (o.PodName == "" || filter.Wildcard(o.PodName, pod.Name)) &&
		(len(o.Containers) == 0 || slices.ContainsFunc(o.Containers, named))
}

// Stream shows the logs of the pods among roots and their descendants. When
// following, it also picks up later pods and restarted containers, and returns
// nil once the context ends. A log that cannot be read is a warning. It is an
// error if none can be read, or a permission is missing. Calls of emit and warn never overlap.
func Stream(ctx context.Context, c *cluster.Client, roots []*resources.Object, o Options, emit func(Line), warn func(error)) error {
	s := newSession(c, o.choose, emit, warn)
	namespaces := map[string]bool{}
	for _, root := range roots {
		if inspect.MayRunPods(root) {
			s.addRoot(root)
			namespaces[root.GetNamespace()] = true
		}
	}
	if o.Follow {
		return s.followAll(ctx, slices.Collect(maps.Keys(namespaces)))
	}
	var seen tally
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		if err := s.show(ctx, namespace, &seen); err != nil {
			return err
		}
	}
	switch {
	case seen.read > 0:
	case seen.failed > 0:
		return errors.New("no log could be read")
	case seen.notStarted > 0:
		return errors.New("there is no log to read: none of the containers has started")
	default:
		warn(errors.New("there is no log to read: the app has no pod with a matching container"))
	}
	return nil
}

// tally counts the chosen containers by what became of their logs.
type tally struct{ read, failed, notStarted int }

// show reads one log after the other, so that the output has a stable order.
func (s *session) show(ctx context.Context, namespace string, seen *tally) error {
	w := s.newWatcher(namespace)
	if _, err := w.list(ctx); err != nil {
		return err
	}
	pods := slices.SortedFunc(maps.Values(w.pods), func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, pod := range pods {
		logs := w.newLogs(ctx, pod)
		chosen := func(c corev1.Container) bool { _, chosen := s.choose(pod, c.Name); return chosen }
		if len(logs) == 0 && slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), chosen) {
			if belongs, err := w.ancestry.Reaches(ctx, pod, s.isRoot); err != nil {
				seen.failed++
			} else if belongs {
				seen.notStarted++
			}
		}
		for _, log := range logs {
			switch _, err := s.read(ctx, log, false); {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case cluster.IsDenied(err):
				return err
			case err != nil:
				s.warn(err)
				seen.failed++
			default:
				seen.read++
			}
		}
	}
	return nil
}

// followAll runs until the context ends or a permission turns out to be missing.
func (s *session) followAll(ctx context.Context, namespaces []string) error {
	if len(namespaces) == 0 {
		return nil
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.giveUp = stop
	for _, namespace := range namespaces {
		s.watch(running, namespace)
	}
	<-running.Done()
	s.wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}
