package state

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// maxQuotaLag is how long the quota controller may take to notice a deletion.
const maxQuotaLag = 15 * time.Second

// priority says what a write may delete when a ResourceQuota has no room for it.
// Each includes the one before. None deletes the newest successful revision.
type priority int

const (
	// lowPriority may delete the revisions that a plain rollback would not go to.
	lowPriority priority = iota
	// historyPriority may delete any earlier revision or app change, and the digests.
	historyPriority
	// highPriority may delete the revision and the app change of the running deploy.
	highPriority
)

// expendable is one revision, one app change, or the digests.
type expendable struct {
	objects  []*resources.Object
	revision int
	change   string
}

func (b *Books) store(p priority) *history.Store { return b.storeThrough(b.clientFor(p)) }

// competes reports whether an object counts against the same quotas as the bookkeeping.
func (b *Books) competes(ref cluster.Ref) bool {
	return ref.Namespace == b.Record().Namespace() && (ref.Kind == cluster.Secrets || ref.Kind == cluster.ConfigMaps)
}

// clientFor returns a client that makes room for a write which a quota refuses.
func (b *Books) clientFor(p priority) *cluster.Client {
	return b.Client.Intercepted(func(ctx context.Context, ref cluster.Ref, send func() error) error {
		if !b.competes(ref) {
			return send()
		}
		b.writing.RLock()
		err := send()
		b.writing.RUnlock()
		if !cluster.IsOverQuota(err) {
			return err
		}
		b.writing.Lock()
		defer b.writing.Unlock()
		return b.makeRoom(ctx, ref.Kind, p, send)
	})
}

// makeRoom deletes what each quota asks for, once, and repeats the write until the quota has noticed.
func (b *Books) makeRoom(ctx context.Context, kind schema.GroupVersionKind, p priority, send func() error) error {
	deadlines := map[string]time.Time{}
	for {
		refusal := send()
		quota, excess := cluster.QuotaExcess(refusal)
		if excess == 0 {
			return refusal
		}
		if _, asked := deadlines[quota]; !asked {
			chosen, err := b.choose(ctx, kind, p, excess)
			if err == nil {
				err = b.delete(ctx, quota, chosen)
			}
			if err != nil {
				return fmt.Errorf("%w; making room: %v", refusal, err) //nolint:errorlint // callers judge the refusal
			}
			if chosen == nil {
				return refusal
			}
			deadlines[quota] = time.Now().Add(maxQuotaLag)
		}
		if time.Now().After(deadlines[quota]) {
			return refusal
		}
		if err := cluster.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// choose returns what must go to free a number of objects, or nil if all that may go is too little.
func (b *Books) choose(ctx context.Context, kind schema.GroupVersionKind, p priority, excess int) ([]expendable, error) {
	list := b.expendableSecrets
	if kind == cluster.ConfigMaps {
		list = b.expendableChanges
	}
	all, err := list(ctx, p)
	for i, e := range all {
		if excess -= len(e.objects); excess <= 0 {
			return all[:i+1], err
		}
	}
	return nil, err
}

// expendableSecrets returns the oldest revisions first, then the digests, then the running deploy's revision.
func (b *Books) expendableSecrets(ctx context.Context, p priority) (all []expendable, err error) {
	store := b.Store()
	revisions, err := store.List(ctx)
	if err != nil {
		return nil, err
	}
	secrets, digests, err := store.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	kept := []int{b.revision, NewestSuccess(revisions)}
	if p == lowPriority && len(revisions) > 0 {
		current := revisions[len(revisions)-1]
		kept = append(kept, current.Number, NewestSuccess(revisions[:len(revisions)-1]))
		if !Succeeded(current) {
			kept = append(kept, restoredBy(current))
		}
	}
	for _, r := range revisions {
		if !slices.Contains(kept, r.Number) {
			all = append(all, expendable{objects: secrets[r.Number], revision: r.Number})
		}
	}
	if p >= historyPriority {
		all = append(all, expendable{objects: digests})
	}
	if p == highPriority && b.revision != 0 {
		all = append(all, expendable{objects: secrets[b.revision], revision: b.revision})
	}
	return all, nil
}

// expendableChanges returns the app changes, oldest first.
func (b *Books) expendableChanges(ctx context.Context, p priority) (all []expendable, err error) {
	changes, err := b.Record().Changes(ctx, b.Client)
	for _, change := range slices.Backward(changes) {
		if name := change.ConfigMap.GetName(); name != b.change || p == highPriority {
			all = append(all, expendable{objects: []*resources.Object{change.ConfigMap}, change: name})
		}
	}
	return all, err
}

func (b *Books) delete(ctx context.Context, quota string, chosen []expendable) error {
	for _, e := range chosen {
		if err := b.deleteObjects(ctx, e.objects); err != nil {
			return err
		}
		switch {
		case e.revision != 0 && e.revision == b.revision:
			b.revision = 0
			b.warn(fmt.Sprintf("quota %s is full, so %s", quota, noRevision))
		case e.revision != 0:
			b.warn(fmt.Sprintf("quota %s is full, so revision %d is deleted", quota, e.revision))
		case e.change != "" && e.change == b.change:
			b.change = ""
			b.warn(fmt.Sprintf("quota %s is full, so %s", quota, noAppChange))
		}
	}
	return nil
}

func (b *Books) deleteObjects(ctx context.Context, objects []*resources.Object) error {
	return cluster.First(cluster.Each(objects, func(_ int, o *resources.Object) error {
		_, err := b.Client.Delete(ctx, o)
		return err
	}))
}

// PlanningConnection returns the connection for dry runs. It marks a quota's
// refusal with cluster.ErrRoomCanBeMade where the apply would make room.
func (a App) PlanningConnection(s *State) *connection.Connection {
	if !s.Record.Stored() {
		return (*connection.Connection)(a.Client)
	}
	b := a.Unlocked(s).Books(s)
	return (*connection.Connection)(a.Client.Intercepted(func(ctx context.Context, ref cluster.Ref, send func() error) error {
		refusal := send()
		if _, excess := cluster.QuotaExcess(refusal); excess > 0 && b.competes(ref) {
			// If the bookkeeping cannot be listed, the refusal stands.
			if chosen, _ := b.choose(ctx, ref.Kind, highPriority, excess); chosen != nil {
				return fmt.Errorf("%w; %w", refusal, cluster.ErrRoomCanBeMade)
			}
		}
		return refusal
	}))
}
