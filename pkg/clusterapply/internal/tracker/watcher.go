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

// maxFailures is how often in a row a watch may fail to open before its objects are polled.
const maxFailures = 5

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
	events, version, err := f.watch(ctx, query, f.listedAt, false)
	if cluster.IsDenied(err) {
		return false
	}
	go func() {
		for failures := 0; ctx.Err() == nil; {
			if err == nil {
				version, failures = f.deliver(events, version), 0
			} else if failures++; failures == maxFailures {
				f.poll(namespace)
				return
			}
			if cluster.Sleep(ctx, 50*time.Millisecond<<failures) == nil {
				events, version, err = f.watch(ctx, query, version, true)
			}
		}
	}()
	return true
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
func (f *watcher) deliver(events watch.Interface, version string) string {
	defer events.Stop()
	for event := range events.ResultChan() {
		item, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return ""
		}
		o := resources.New(item.Object)
		version = o.GetResourceVersion()
		if s := f.objects[o.Key()]; s != nil {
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
