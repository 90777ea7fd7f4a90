package record

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// minLease is how long a lock lasts after each renewal, unless the server is slow.
	minLease   = 20 * time.Second
	maxLease   = 90 * time.Second
	renewEvery = 5 * time.Second
	// retryEvery is the time between failing renewals, and giveUpAfter how long they may go on.
	retryEvery  = time.Second
	giveUpAfter = 2 * time.Minute
	// margin pauses a holder's writes before anyone else may see its lock as
	// lapsed. The server's clock is only known to the second.
	margin = 4 * time.Second
)

var (
	// ErrMoved means that the record changed after it was read.
	ErrMoved = errors.New("the app record has changed")
	// errLockLost means that the holder must not write any more.
	errLockLost  = errors.New("lost the app's lock, and stopped writing")
	errLockTaken = fmt.Errorf("%w: somebody else has taken it", errLockLost)
)

// Lock keeps two deploys of an app from running at the same time.
type Lock struct {
	// Count rises each time the lock is taken.
	Count  int    `json:"count"`
	Holder string `json:"holder,omitempty"`
	// ID tells two runs of one holder apart.
	ID string `json:"id,omitempty"`
	// Expires is by the API server's clock.
	Expires time.Time `json:"expires,omitzero"`
}

// HeldAt reports whether somebody has the lock.
func (l Lock) HeldAt(now time.Time) bool { return l.Holder != "" && now.Before(l.Expires) }

// Held is a lock that this process has. It is renewed until Release or Remove.
//
// A lock that lapses is not lost yet. Writes pause, and go on when a renewal
// finds that nobody else has taken it in the meantime.
type Held struct {
	client       *cluster.Client
	id           string
	term         atomic.Pointer[term]
	record       atomic.Pointer[Record]
	lost         context.Context
	lose         context.CancelCauseFunc
	stopRenewing context.CancelFunc
	// interrupted is closed on a signal, which ends Check's wait for a renewal.
	interrupted <-chan struct{}

	// saving lets one write of the record run at a time, and guards lease.
	saving sync.Mutex
	lease  time.Duration
}

// term is the period in which the holder may write after one renewal, by the local clock.
type term struct {
	start, end time.Time
	// renewed is closed when the next term begins.
	renewed chan struct{}
}

// Acquire edits and stores the record with its lock taken, provided it has not
// changed since it was read. The returned context ends when the lock is lost.
func Acquire(ctx context.Context, client *cluster.Client, r *Record, holder string, edit func(*Record)) (*Held, context.Context, error) {
	h := &Held{client: client.Urgent(), id: rand.Text(), lease: minLease, interrupted: ctx.Done()}
	locked := *r
	locked.Lock = Lock{Count: r.Lock.Count + 1, Holder: holder, ID: h.id}
	h.record.Store(&locked)
	h.term.Store(&term{renewed: make(chan struct{})})

	// A signal cancels this write only after minLease, so that we learn whether there is a lock to free.
	uninterrupted, cancel := Outlive(ctx, minLease)
	defer cancel()
	if err := h.save(uninterrupted, edit); errors.Is(err, errLockLost) {
		return nil, nil, ErrMoved
	} else if err != nil {
		return nil, nil, err
	}

	h.lost, h.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	renewing, stop := context.WithCancel(h.lost)
	h.stopRenewing = stop
	go h.renew(renewing)
	ctx, end := context.WithCancelCause(ctx)
	context.AfterFunc(h.lost, func() { end(context.Cause(h.lost)) })
	return h, ctx, nil
}

// Outlive returns a context that ends some time after ctx, for the writes that must follow a signal.
func Outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	outliving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return outliving, func() { stop(); cancel() }
}

// Check returns once it is safe to write. While the lock may have lapsed, as
// after a laptop's sleep, it waits for a renewal. It fails if the lock is lost.
func (h *Held) Check() error {
	for h.lost.Err() == nil {
		current := h.term.Load()
		if !passed(current.end) {
			return nil
		}
		select {
		case <-current.renewed:
		case <-h.lost.Done():
		case <-h.interrupted:
			return errLockLost
		}
	}
	return context.Cause(h.lost)
}

// passed reports whether a deadline is in the past. It checks the wall clock too, because the monotonic clock stops
// while the machine is suspended.
func passed(deadline time.Time) bool {
	return time.Now().After(deadline) || time.Now().Round(0).After(deadline)
}

// Record returns the record as last stored. The caller must not change it.
func (h *Held) Record() *Record { return h.record.Load() }

// Update edits and stores the record, and renews the lock.
func (h *Held) Update(ctx context.Context, edit func(*Record)) error {
	h.saving.Lock()
	defer h.saving.Unlock()
	err := h.save(ctx, edit)
	if errors.Is(err, errLockLost) {
		h.lose(err)
	}
	return err
}

// Release edits the record one last time and frees the lock.
func (h *Held) Release(ctx context.Context, edit func(*Record)) error {
	h.stopRenewing()
	deadline, lostBefore := h.term.Load().end, h.lost.Err() != nil
	err := h.Update(ctx, func(r *Record) {
		edit(r)
		r.Lock.Holder, r.Lock.Expires = "", time.Time{}
	})
	// Nobody can take a lock that is held and has not lapsed. So an earlier attempt, whose response was
	// lost, must have freed it.
	if errors.Is(err, errLockTaken) && !lostBefore && !passed(deadline) {
		return nil
	}
	return err
}

// Remove deletes the record, and so the lock.
func (h *Held) Remove(ctx context.Context) error {
	h.stopRenewing()
	return retry.OnError(retry.DefaultRetry, cluster.IsStale, func() error {
		// Taking the lock changes the record, so the resourceVersion precondition keeps this from deleting another holder's.
		_, err := h.client.DeleteUnchanged(ctx, h.Record().ConfigMap)
		if cluster.IsStale(err) {
			return cmp.Or(h.Update(ctx, func(*Record) {}), err)
		}
		return err
	})
}

// Move gives the record another name or namespace, with the lock held throughout.
func (h *Held) Move(ctx context.Context, namespace, configMapName string) error {
	h.saving.Lock()
	defer h.saving.Unlock()
	old := h.Record()
	moved := *old
	moved.ConfigMap = newConfigMap(namespace, configMapName, old.ConfigMap.GetLabels())
	moved.ConfigMap.SetAnnotations(old.ConfigMap.GetAnnotations())
	if namespace != old.Namespace() || moved.Name() != old.Name() {
		moved.SetOtherName(old.Namespace(), old.Name())
	}
	h.record.Store(&moved)
	if err := h.save(ctx, func(*Record) {}); err != nil {
		h.record.Store(old)
		if errors.Is(err, errLockLost) {
			return fmt.Errorf("%s exists already", moved.ConfigMap)
		}
		return err
	}
	_, err := h.client.Delete(ctx, old.ConfigMap)
	return err
}

// save writes the edited record. On a conflict it reads the record again, and retries if the lock is still ours. That
// happens when somebody edited a label, or when an earlier attempt succeeded and its response was lost.
func (h *Held) save(ctx context.Context, edit func(*Record)) error {
	for range 10 {
		started := time.Now()
		sent, err := h.edited(edit)
		if err != nil {
			return err
		}
		write := h.client.Create
		if h.Record().Stored() {
			write = h.client.Update
		}
		stored, err := write(ctx, sent, cluster.Write{})
		moved := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || cluster.IsGone(err) && h.Record().Stored()
		if moved {
			stored, err = h.client.Get(ctx, cluster.RefTo(sent))
		}
		if err != nil {
			return fmt.Errorf("writing the app record: %w", err)
		}
		if stored == nil {
			return fmt.Errorf("%w: the app record was deleted", errLockLost)
		}
		if !IsRecord(stored) {
			return fmt.Errorf("the app record needs the name of %s, which somebody has just created; run the command again", stored)
		}
		current, err := Decode(stored)
		if err != nil || current.Lock.ID != h.id {
			return errLockTaken
		}
		if h.record.Store(current); !moved || sameContent(sent, stored) {
			h.beginTerm(started)
			return nil
		}
	}
	return ErrMoved
}

// edited returns the record's ConfigMap after an edit, with the lock renewed.
func (h *Held) edited(edit func(*Record)) (*resources.Object, error) {
	edited := *h.Record()
	edited.ConfigMap = edited.ConfigMap.Clone()
	if edited.Lock.Holder != "" {
		// Never shorten the expiry, since writes rely on the old one until this is stored.
		edited.Lock.Expires = latest(edited.Lock.Expires, h.client.Now().Add(h.lease).UTC().Truncate(time.Second))
	}
	edit(&edited)
	return edited.encode()
}

func sameContent(a, b *resources.Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		reflect.DeepEqual(a.Object["data"], b.Object["data"])
}
