package app

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// state is what the cluster remembers of an app.
type state struct {
	// Lookup's Record is never nil here. For a new, recovered or labelled app it is not stored.
	record.Lookup
	// exists means that the app may have objects.
	exists bool
	// selector finds them.
	selector labels.Selector
	// locked means that somebody held the app's lock.
	locked bool
	// killedAtEnd means that the last deploy succeeded, but has not said so in the stored record.
	killedAtEnd bool

	// store is nil for a labelled app.
	store   *history.Store
	digests history.Digests
	// storeDenied means that the user may not read the store.
	storeDenied bool
	// storeOrphaned means that the store is of an earlier app of this name, which kapp deleted or renamed.
	storeOrphaned bool
	// secretValues waits for the values that earlier deploys masked.
	secretValues func() (storedValues, error)
}

// readState reads the app's state, or else that of formerName. A new app gets its label from now.
func (a *App) readState(ctx context.Context, formerName string, now time.Time) (*state, error) {
	if text, labelled := a.ref.selector(); labelled {
		return a.labelledState(text)
	}
	s, err := a.readOrRecover(ctx, formerName, now)
	if errors.Is(err, errRecordAppeared) {
		return a.readOrRecover(a.client.WithoutBatch(ctx), formerName, now)
	}
	return s, err
}

func (a *App) readOrRecover(ctx context.Context, formerName string, now time.Time) (*state, error) {
	s, err := a.readNamed(ctx, a.ref.StateNamespace, a.ref.Name)
	if err == nil && formerName != "" {
		s, err = a.withPrevious(ctx, s, formerName)
	}
	if err != nil {
		return nil, err
	}
	if s.exists = s.Record != nil; !s.exists {
		name := a.ref.Name
		if s.PlainTaken {
			name += record.Suffix
		}
		s.Record = record.New(a.ref.StateNamespace, name, strconv.FormatInt(now.UnixNano(), 10))
		if err := a.recover(ctx, s); err != nil {
			return nil, err
		}
	}
	if last := decodeBackup(s.digests.Record); last.LabelValue != "" && last.LabelValue != s.Record.Spec.LabelValue {
		s.storeOrphaned, s.digests = true, history.Digests{}
	}
	s.completeLastChange()
	s.startReadingValues(ctx)
	s.locked = s.Record.Lock.HeldAt(a.client.Now())
	s.selector, err = labels.ValidatedSelectorFromSet(labels.Set{s.Record.Spec.LabelKey: s.Record.Spec.LabelValue})
	return s, err
}

// withPrevious lets the app's former NAME or NAMESPACE/NAME stand in for a missing record.
func (a *App) withPrevious(ctx context.Context, s *state, formerName string) (*state, error) {
	namespace, name, qualified := strings.Cut(formerName, "/")
	if !qualified {
		namespace, name = a.ref.StateNamespace, formerName
	}
	previous, err := a.readNamed(ctx, namespace, name)
	switch {
	case err != nil || previous.Record == nil:
	case s.Record == nil:
		previous.PlainTaken = s.PlainTaken
		return previous, nil
	case previous.Record.Selector() == s.Record.Selector() && previous.Record.Name() != s.Record.Name():
		// The renaming was killed halfway.
		s.Duplicate = previous.Record.ConfigMap
	}
	return s, err
}

// existingState is readState for what needs the app to exist.
func (a *App) existingState(ctx context.Context, formerName string) (*state, error) {
	s, err := a.readState(ctx, formerName, time.Now())
	if err == nil && !s.exists {
		return nil, a.notFound()
	}
	return s, err
}

func (a *App) labelledState(text string) (*state, error) {
	selector, err := labels.Parse(text)
	s := &state{exists: true, selector: selector, Lookup: record.Lookup{Record: record.New(a.ref.StateNamespace, "", "")}}
	s.Record.Spec = record.Spec{}
	s.secretValues = func() (storedValues, error) { return storedValues{}, nil }
	if set, err := labels.ConvertSelectorToLabelsMap(text); err == nil && len(set) == 1 {
		for key, value := range set {
			s.Record.Spec.LabelKey, s.Record.Spec.LabelValue = key, value
		}
	}
	return s, err
}

func (a *App) readNamed(ctx context.Context, namespace, name string) (*state, error) {
	s := &state{store: history.NewStore(a.connection(), namespace, name)}
	var digestsErr error
	var reading sync.WaitGroup
	reading.Go(func() { s.digests, digestsErr = s.store.Digests(ctx) })
	var err error
	s.Lookup, err = record.Find(ctx, a.client, namespace, name)
	reading.Wait()
	if s.storeDenied = cluster.IsDenied(digestsErr); err == nil && !s.storeDenied {
		err = digestsErr
	}
	return s, err
}

// isRecord reports whether a key is that of the app's own record.
func (s *state) isRecord(key resources.Key) bool {
	return key.Kind == "ConfigMap" && (s.Record.Stored() && key == s.Record.ConfigMap.Key() || s.Duplicate != nil && key == s.Duplicate.Key())
}

// sameAs reports whether nobody has written the record between two readings.
func (s *state) sameAs(other *state) bool {
	return s.Record.ConfigMap.GetResourceVersion() == other.Record.ConfigMap.GetResourceVersion()
}

// lastRevision returns the newest revision that passes a test, whole, or nil
// if there is none or the user may not read it.
func (s *state) lastRevision(ctx context.Context, test func(history.Revision) bool) (*history.Revision, error) {
	if s.store == nil || s.storeDenied || s.storeOrphaned {
		return nil, nil
	}
	revisions, err := s.store.List(ctx)
	if err != nil && !cluster.IsDenied(err) {
		return nil, err
	}
	for _, listed := range slices.Backward(revisions) {
		if test(listed) {
			r, err := s.store.Get(ctx, listed.Number)
			if err != nil {
				return nil, err
			}
			return &r, nil
		}
	}
	return nil, nil
}

func anyRevision(history.Revision) bool { return true }

func succeeded(r history.Revision) bool { return r.Result == history.Succeeded }

var errNoHistory = errors.New("a labelled app has no history")
