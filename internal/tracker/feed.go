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

// feed delivers what happens to the objects of one kind.
type feed struct {
	client   *cluster.Client
	query    cluster.Query
	listedAt string
	subjects map[resources.Key]*subject
	opened   sync.Once
}

// open watches the whole cluster if the objects span namespaces and that is
// allowed, else each namespace, and polls where it cannot watch at all.
func (f *feed) open(ctx context.Context) {
	namespaces := sets.New[string]()
	for key := range f.subjects {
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
func (f *feed) follow(ctx context.Context, namespace string) bool {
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
func (f *feed) watch(ctx context.Context, query cluster.Query, version string, missedEvents bool) (watch.Interface, string, error) {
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

// deliverList passes a list on. An object that it lacks may be gone or not made yet, so its waiter has to look.
func (f *feed) deliverList(namespace string, list cluster.List, missedEvents bool) {
	listed := map[resources.Key]*resources.Object{}
	for _, o := range list.Items {
		listed[o.Key()] = o
	}
	for key, s := range f.subjects {
		if o := listed[key]; o != nil {
			s.post(func(s *subject) { s.seen = sighting{object: o} })
		} else if (namespace == "" || key.Namespace == namespace) && (missedEvents || s.existed) {
			s.post(func(s *subject) { s.fetch = true })
		}
	}
}

// deliver passes events on until the watch ends, and returns the version to
// go on from: none after an error such as 410.
func (f *feed) deliver(events watch.Interface, version string) string {
	defer events.Stop()
	for event := range events.ResultChan() {
		item, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return ""
		}
		o := resources.New(item.Object)
		version = o.GetResourceVersion()
		if s := f.subjects[o.Key()]; s != nil {
			s.post(func(s *subject) { s.seen = sighting{o, event.Type == watch.Deleted} })
		}
	}
	return version
}

func (f *feed) poll(namespace string) {
	for key, s := range f.subjects {
		if namespace == "" || key.Namespace == namespace {
			s.post(func(s *subject) { s.polled = true })
		}
	}
}
