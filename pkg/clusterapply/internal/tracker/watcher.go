package tracker

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// maxFailures is how many watches in a row may fail, or end sooner than
	// minLifetime, before their objects are polled.
	maxFailures = 3
	minLifetime = time.Second
	// maxSilence is how long a watch without events is trusted before a list checks it.
	maxSilence = 7 * time.Second
)

// watcher delivers what happens to the objects of one kind.
type watcher struct {
	client   *cluster.Client
	query    cluster.Query
	listedAt string
	objects  map[resources.Key]*trackedObject
	opened   sync.Once
}

// open watches the whole cluster if the objects span namespaces and that is
// allowed, else each namespace, and polls where it cannot watch at all.
func (f *watcher) open(ctx context.Context) {
	namespaces := sets.New[string]()
	for key := range f.objects {
		namespaces.Insert(key.Namespace)
	}
	if namespaces.Len() > 1 && f.follow(ctx, "") {
		return
	}
	for namespace := range namespaces {
		if !f.follow(ctx, namespace) {
			f.poll(namespace)
		}
	}
}

// follow starts a watch and keeps it going in the background. It returns false if that is forbidden.
func (f *watcher) follow(ctx context.Context, namespace string) bool {
	query := f.query
	query.Namespace = namespace
	ctx, stop := context.WithCancel(ctx)
	silence := time.NewTimer(maxSilence)
	giveUp := func() {
		f.poll(namespace)
		stop()
	}
	go f.checkSilence(ctx, query, silence, giveUp)

	events, version, err := f.watch(ctx, query, f.listedAt, false)
	if cluster.IsDenied(err) {
		stop()
		return false
	}
	go func() {
		for failures := 0; ctx.Err() == nil; {
			opened := time.Now()
			if err == nil {
				version = f.deliver(events, version, silence)
			}
			if failures++; time.Since(opened) >= minLifetime {
				failures = 0
			}
			if failures == maxFailures {
				giveUp()
			} else if cluster.Sleep(ctx, 50*time.Millisecond<<failures) == nil {
				events, version, err = f.watch(ctx, query, version, true)
			}
		}
	}()
	return true
}

// checkSilence tells a quiet watch from one whose events a proxy holds back:
// whenever the timer runs out, a list must show the awaited objects unchanged.
func (f *watcher) checkSilence(ctx context.Context, query cluster.Query, silence *time.Timer, giveUp func()) {
	query.MetadataOnly = true
	for {
		select {
		case <-ctx.Done():
			return
		case <-silence.C:
		}
		if f.missedChange(ctx, query) {
			giveUp()
		}
		silence.Reset(maxSilence)
	}
}

func (f *watcher) missedChange(ctx context.Context, query cluster.Query) bool {
	awaited := map[resources.Key]string{}
	for key, s := range f.objects {
		if o := s.awaited.Load(); o != nil && (query.Namespace == "" || key.Namespace == query.Namespace) {
			awaited[key] = o.GetResourceVersion()
		}
	}
	if len(awaited) == 0 {
		return false
	}
	// After an error the list is empty, so the objects are polled.
	list, _ := f.client.List(ctx, query)
	for _, o := range list.Items {
		if awaited[o.Key()] == o.GetResourceVersion() {
			delete(awaited, o.Key())
		}
	}
	return len(awaited) > 0
}

// watch opens a watch at a version, after a fresh list if there is none.
func (f *watcher) watch(ctx context.Context, query cluster.Query, version string, missedEvents bool) (watch.Interface, string, error) {
	if version == "" {
		list, err := f.client.List(ctx, query)
		if err != nil {
			return nil, "", err
		}
		f.deliverList(query.Namespace, list, missedEvents)
		version = list.ResourceVersion
	}
	events, err := f.client.Watch(ctx, query, version)
	if err != nil {
		return nil, "", err
	}
	return events, version, nil
}

// deliverList passes the objects of a list on. One that is missing may be deleted or not created
// yet, so its step is told to get it.
func (f *watcher) deliverList(namespace string, list cluster.List, missedEvents bool) {
	listed := map[resources.Key]*resources.Object{}
	for _, o := range list.Items {
		listed[o.Key()] = o
	}
	for key, s := range f.objects {
		if o := listed[key]; o != nil {
			s.update(func(s *trackedObject) { s.seen = observation{object: o} })
		} else if (namespace == "" || key.Namespace == namespace) && (missedEvents || s.existed) {
			s.update(func(s *trackedObject) { s.fetch = true })
		}
	}
}

// deliver passes events on until the watch ends, and returns the version to
// go on from: none after an error such as 410.
func (f *watcher) deliver(events watch.Interface, version string, silence *time.Timer) string {
	defer events.Stop()
	for event := range events.ResultChan() {
		item, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return ""
		}
		o := resources.New(item.Object)
		version = o.GetResourceVersion()
		if s := f.objects[o.Key()]; s != nil {
			silence.Reset(maxSilence)
			s.update(func(s *trackedObject) { s.seen = observation{o, event.Type == watch.Deleted} })
		}
	}
	return version
}

func (f *watcher) poll(namespace string) {
	for key, s := range f.objects {
		if namespace == "" || key.Namespace == namespace {
			s.update(func(s *trackedObject) { s.polled = true })
		}
	}
}
