package record

import (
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

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	lease      = 20 * time.Second
	renewEvery = 5 * time.Second
	// retryEvery follows a failed renewal. It is well within the margin, so that a
	// write which client-go is repeating past the guard is cancelled in time.
	retryEvery = time.Second
	// margin stops a holder's writes before anyone else may see its lock as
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

// Lock keeps two deploys of an app apart.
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
type Held struct {
	client *cluster.Client
	id     string
	// deadline is when the last renewal runs out, by the local clock.
	deadline     atomic.Pointer[time.Time]
	lose         context.CancelCauseFunc
	stopRenewing context.CancelFunc

	mu     sync.Mutex
	record *Record
}

// Acquire edits and stores the record with its lock taken, provided it has not
// changed since it was read. The returned context ends when the lock is lost.
func Acquire(ctx context.Context, client *cluster.Client, r *Record, holder string, edit func(*Record)) (*Held, context.Context, error) {
	h := &Held{client: client, id: rand.Text(), record: new(*r)}
	h.record.Lock = Lock{Count: r.Lock.Count + 1, Holder: holder, ID: h.id}
	// A signal must not leave it unknown whether the lock was taken.
	uninterrupted, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	if err := h.save(uninterrupted, edit); errors.Is(err, errLockLost) {
		return nil, nil, ErrMoved
	} else if err != nil {
		return nil, nil, err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	ctx, h.lose = context.WithCancelCause(ctx)
	h.stopRenewing = stop
	go h.renew(renewing)
	return h, ctx, nil
}

// Check fails once the lock may have lapsed, as after a laptop's sleep.
func (h *Held) Check() error {
	if passed(*h.deadline.Load()) {
		return errLockLost
	}
	return nil
}

// passed checks the wall clock too, because the monotonic clock stops while the machine is suspended.
func passed(deadline time.Time) bool {
	return time.Now().After(deadline) || time.Now().Round(0).After(deadline)
}

// Record returns the record as last stored. The caller must not change it.
func (h *Held) Record() *Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.record
}

// Update edits and stores the record, and renews the lock.
func (h *Held) Update(ctx context.Context, edit func(*Record)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.save(ctx, edit)
	if errors.Is(err, errLockLost) {
		h.deadline.Store(&time.Time{})
		h.lose(err)
	}
	return err
}

// Release edits the record one last time and frees the lock.
func (h *Held) Release(ctx context.Context, edit func(*Record)) error {
	h.stopRenewing()
	deadline := *h.deadline.Load()
	err := h.Update(ctx, func(r *Record) {
		edit(r)
		r.Lock.Holder, r.Lock.Expires = "", time.Time{}
	})
	// Nobody takes a lock before it lapses, so an attempt whose answer was lost has freed it.
	if errors.Is(err, errLockTaken) && !passed(deadline) {
		return nil
	}
	return err
}

// Remove deletes the record, and so the lock.
func (h *Held) Remove(ctx context.Context) error {
	h.stopRenewing()
	_, err := h.client.Guarded(h.Check).Delete(ctx, h.Record().ConfigMap)
	return err
}

// Move gives the record another name or namespace, with the lock held throughout.
func (h *Held) Move(ctx context.Context, namespace, configMapName string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.record
	moved := *old
	moved.ConfigMap = newConfigMap(namespace, configMapName, old.ConfigMap.GetLabels())
	moved.ConfigMap.SetAnnotations(old.ConfigMap.GetAnnotations())
	if configMapName == moved.Name()+Suffix {
		manifest.SetAnnotation(moved.ConfigMap, migrated, "")
	}
	h.record = &moved
	if err := h.save(ctx, func(*Record) {}); err != nil {
		h.record = old
		if errors.Is(err, errLockLost) {
			return fmt.Errorf("%s exists already", moved.ConfigMap)
		}
		return err
	}
	_, err := h.client.Delete(ctx, old.ConfigMap)
	return err
}

func (h *Held) renew(ctx context.Context) {
	for pause := renewEvery; cluster.Sleep(ctx, pause) == nil; {
		attempt, cancel := context.WithDeadline(ctx, *h.deadline.Load())
		err := h.Update(attempt, func(*Record) {})
		cancel()
		switch {
		case err == nil:
			pause = renewEvery
		case h.Check() == nil:
			pause = retryEvery
		case ctx.Err() == nil:
			h.lose(errLockLost)
			return
		}
	}
}

// save writes the edited record. Where that meets a newer version, it goes on
// from there if the lock is still this one: somebody edited a label, or an
// earlier attempt went through and its answer was lost.
func (h *Held) save(ctx context.Context, edit func(*Record)) error {
	for range 10 {
		started := time.Now()
		sent, err := h.edited(edit)
		if err != nil {
			return err
		}
		write := h.client.Create
		if h.record.Stored() {
			write = h.client.Update
		}
		stored, err := write(ctx, sent, cluster.Write{})
		moved := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && h.record.Stored()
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
		if h.record = current; !moved || sameContent(sent, stored) {
			h.deadline.Store(new(started.Add(lease - margin)))
			return nil
		}
	}
	return ErrMoved
}

// edited returns the record's ConfigMap after an edit, with the lock renewed.
func (h *Held) edited(edit func(*Record)) (*resources.Object, error) {
	edited := *h.record
	edited.ConfigMap = edited.ConfigMap.Clone()
	if edited.Lock.Holder != "" {
		edited.Lock.Expires = h.client.Now().Add(lease).UTC().Truncate(time.Second)
	}
	edit(&edited)
	return edited.encode()
}

func sameContent(a, b *resources.Object) bool {
	return maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		reflect.DeepEqual(a.Object["data"], b.Object["data"])
}
