// Package tracker follows objects through one watch per kind.
package tracker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// pollInterval is for objects that no watch can see.
	pollInterval = 500 * time.Millisecond
	// maxOutage is how long polls may fail, as they do while the API server restarts.
	maxOutage = time.Minute
	// repeatInterval is how often Until passes on an object of which there is no news.
	repeatInterval = time.Second
	// maxOpenDelay is how long a write is held up for its watch.
	maxOpenDelay = 2 * time.Second
)

// Tracker follows a fixed set of objects.
type Tracker struct {
	client   *cluster.Client
	selector labels.Selector
	watchers map[schema.GroupVersionKind]*watcher
}

// New returns a tracker for objects that carry, or are about to get, a
// selector's labels. listedAt holds the versions at which kinds were last listed.
func New(client *cluster.Client, selector labels.Selector, objects []*resources.Object, listedAt map[schema.GroupKind]string) *Tracker {
	t := &Tracker{client: client, selector: selector, watchers: map[schema.GroupVersionKind]*watcher{}}
	for _, o := range objects {
		gvk := o.GroupVersionKind()
		if t.watchers[gvk] == nil {
			t.watchers[gvk] = &watcher{
				client: client, query: cluster.Query{Kind: gvk, Labels: selector.String()},
				listedAt: listedAt[gvk.GroupKind()], objects: map[resources.Key]*trackedObject{},
			}
		}
		t.watchers[gvk].objects[o.Key()] = &trackedObject{changed: make(chan struct{}, 1), existed: o.GetUID() != ""}
	}
	return t
}

// Open starts the watch for an object's kind, if it is not running, and keeps
// it up until ctx ends. Call it before the write, so that nothing is missed.
func (t *Tracker) Open(ctx context.Context, o *resources.Object) {
	if f := t.watchers[o.GroupVersionKind()]; f != nil {
		f.opened.Do(func() {
			opening, opened := context.WithTimeout(ctx, maxOpenDelay)
			go func() {
				defer opened()
				f.open(ctx)
			}()
			<-opening.Done()
		})
	}
}

// Until calls done with each version of an object that is newer than the given
// one, and each second with the same one again, until it returns true. When the
// object is gone, done gets its last known version, and Until returns.
func (t *Tracker) Until(ctx context.Context, o *resources.Object, done func(latest *resources.Object, gone bool) bool) error {
	s := &trackedObject{polled: true}
	if f := t.watchers[o.GroupVersionKind()]; f != nil && f.objects[o.Key()] != nil && t.selector.Matches(labels.Set(o.GetLabels())) {
		s = f.objects[o.Key()]
	}
	defer s.awaited.Store(nil)
	for {
		s.awaited.Store(o)
		seen, err := t.next(ctx, s, o)
		switch {
		case err != nil:
			return err
		case seen.object == nil, seen.object.GetUID() != o.GetUID() && newer(seen.object, o):
			done(o, true)
			return nil
		case seen.object.GetUID() != o.GetUID():
		case seen.deleted:
			// A watch also reports an object as deleted when it loses the app's label.
			current, err := t.get(ctx, o)
			if err != nil {
				return err
			}
			if current.object == nil || current.object.GetUID() != o.GetUID() {
				done(seen.object, true)
				return nil
			}
			s.update(func(s *trackedObject) { s.polled = true })
		case seen.object == o, newer(seen.object, o):
			if o = seen.object; done(o, false) {
				return nil
			}
		}
	}
}

// next waits for news of an object. If there is none for a while, it returns the object itself.
func (t *Tracker) next(ctx context.Context, s *trackedObject, o *resources.Object) (observation, error) {
	for {
		seen, fetch, polled := s.take()
		if seen.object != nil {
			return seen, nil
		}
		var poll <-chan time.Time
		if polled {
			poll = time.After(pollInterval)
		}
		if !fetch {
			select {
			case <-ctx.Done():
				return observation{}, context.Cause(ctx)
			case <-s.changed:
				continue
			case <-time.After(repeatInterval):
				return observation{object: o}, nil
			case <-poll:
			}
		}
		return t.get(ctx, o)
	}
}

// get reads the object, and outlasts a short outage.
func (t *Tracker) get(ctx context.Context, o *resources.Object) (observation, error) {
	for started := time.Now(); ; {
		current, err := t.client.GetAtAnyVersion(ctx, cluster.RefTo(o))
		switch {
		case current != nil && current.GetResourceVersion() != "" && current.GetResourceVersion() == o.GetResourceVersion():
			return observation{object: o}, nil
		case !cluster.IsTransient(err), time.Since(started) > maxOutage:
			return observation{object: current}, err
		}
		if err := cluster.Sleep(ctx, pollInterval); err != nil {
			return observation{}, err
		}
	}
}

// newer reports whether a is a later version than b. Where a server's resourceVersions cannot be
// compared, it says yes.
func newer(a, b *resources.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return order > 0 || err != nil
}

type observation struct {
	object  *resources.Object
	deleted bool
}

// trackedObject passes news of one object from its watcher to the step that waits for it. It keeps
// only the newest observation.
type trackedObject struct {
	existed bool
	changed chan struct{}
	// awaited is the version that a waiting step has, or nil while no step waits.
	awaited atomic.Pointer[resources.Object]

	mu   sync.Mutex
	seen observation
	// fetch asks for one look at the object, and polled for regular ones.
	fetch, polled bool
}

func (s *trackedObject) update(edit func(*trackedObject)) {
	s.mu.Lock()
	edit(s)
	s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *trackedObject) take() (seen observation, fetch, polled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen, s.seen = s.seen, (observation{}); seen.object == nil {
		fetch, s.fetch = s.fetch, false
	}
	return seen, fetch, s.polled
}
