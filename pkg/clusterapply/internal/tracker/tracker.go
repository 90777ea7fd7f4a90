// Package tracker follows objects through one watch per kind.
package tracker

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

// pollInterval is for objects that no watch can see.
const pollInterval = 500 * time.Millisecond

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
		f.opened.Do(func() { f.open(ctx) })
	}
}

// Until calls done with each version of an object that is newer than the given
// one, until it returns true. When the object is gone, done gets its last
// known version, and Until returns.
func (t *Tracker) Until(ctx context.Context, o *resources.Object, done func(latest *resources.Object, gone bool) bool) error {
	s := &trackedObject{polled: true}
	if f := t.watchers[o.GroupVersionKind()]; f != nil && f.objects[o.Key()] != nil && t.selector.Matches(labels.Set(o.GetLabels())) {
		s = f.objects[o.Key()]
	}
	for {
		seen, err := t.next(ctx, s, o)
		switch {
		case err != nil:
			return err
		case seen.object == nil, seen.object.GetUID() != o.GetUID() && newer(seen.object, o):
			done(o, true)
			return nil
		case seen.object.GetUID() != o.GetUID():
		case seen.deleted:
			done(seen.object, true)
			return nil
		case newer(seen.object, o):
			if o = seen.object; done(o, false) {
				return nil
			}
		}
	}
}

// next waits for news of an object.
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
			case <-poll:
			}
		}
		current, err := t.client.Get(ctx, cluster.RefTo(o))
		return observation{object: current}, err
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
