// Package state is what the cluster remembers of one app: its record, revisions, digests and masks. A plan
// reads a State. An apply takes the lock, which gives a Session, and stores a deploy through its Books.
package state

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
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// App says where an app's state is.
type App struct {
	Client          *cluster.Client
	Namespace, Name string
	Warn            func(string)
}

func (a App) store(namespace, name string) *history.Store {
	return history.NewStore((*connection.Connection)(a.Client), namespace, name)
}

// State is one reading of it.
type State struct {
	// Lookup's Record is never nil here. For a new, recovered or labelled app it is not stored.
	record.Lookup
	// Exists means that the app may have objects.
	Exists bool
	// Selector finds them.
	Selector labels.Selector
	// Locked means that somebody held the app's lock.
	Locked bool
	// KilledAtEnd means that the last deploy succeeded, but has not said so in the stored record.
	KilledAtEnd bool

	// Store is nil for a labelled app.
	Store   *history.Store
	Digests history.Digests
	// StoreDenied means that the user may not read the store.
	StoreDenied bool
	// StoreOrphaned means that the store is of an earlier app of this name, which kapp deleted or renamed.
	StoreOrphaned bool
	// secretValues waits for the values that earlier deploys masked.
	secretValues func() (storedValues, error)

	// listedAhead, if set, waits for the revisions; see ListAhead.
	listedAhead func() ([]history.Revision, error)

	// formerName and now are what the reading was asked for.
	formerName string
	now        time.Time
}

// Read reads the app's state, or else that of formerName. A new app gets its label from now.
func (a App) Read(ctx context.Context, formerName string, now time.Time) (*State, error) {
	if text, labelled := strings.CutPrefix(a.Name, names.LabelledApp); labelled {
		return a.labelledState(text)
	}
	s, err := a.readOrRecover(ctx, formerName, now)
	if errors.Is(err, errRecordAppeared) {
		a.Client.SetBatch(nil)
		return a.readOrRecover(ctx, formerName, now)
	}
	return s, err
}

func (a App) readOrRecover(ctx context.Context, formerName string, now time.Time) (*State, error) {
	s, err := a.readNamed(ctx, a.Namespace, a.Name)
	if err == nil && formerName != "" {
		s, err = a.withPrevious(ctx, s, formerName)
	}
	if err != nil {
		return nil, err
	}
	if s.Exists = s.Record != nil; !s.Exists {
		name := a.Name
		if s.PlainTaken {
			name += record.Suffix
		}
		s.Record = record.New(a.Namespace, name, strconv.FormatInt(now.UnixNano(), 10))
		if err := a.recover(ctx, s); err != nil {
			return nil, err
		}
	}
	if last := decodeBackup(s.Digests.Record); last.LabelValue != "" && last.LabelValue != s.Record.Spec.LabelValue {
		s.StoreOrphaned, s.Digests = true, history.Digests{}
	}
	s.formerName, s.now = formerName, now
	s.completeLastChange()
	s.startReadingValues(ctx)
	s.Locked = s.Record.Lock.HeldAt(a.Client.Now())
	s.Selector, err = labels.ValidatedSelectorFromSet(labels.Set{s.Record.Spec.LabelKey: s.Record.Spec.LabelValue})
	return s, err
}

// ReadAgain returns a later reading of a state.
func (a App) ReadAgain(ctx context.Context, s *State) (*State, error) {
	return a.Read(ctx, s.formerName, s.now)
}

// withPrevious lets the app's former NAME or NAMESPACE/NAME stand in for a missing record.
func (a App) withPrevious(ctx context.Context, s *State, formerName string) (*State, error) {
	namespace, name, qualified := strings.Cut(formerName, "/")
	if !qualified {
		namespace, name = a.Namespace, formerName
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

func (a App) labelledState(text string) (*State, error) {
	selector, err := labels.Parse(text)
	s := &State{Exists: true, Selector: selector, Lookup: record.Lookup{Record: record.New(a.Namespace, "", "")}}
	s.Record.Spec = record.Spec{}
	s.secretValues = func() (storedValues, error) { return storedValues{}, nil }
	if set, err := labels.ConvertSelectorToLabelsMap(text); err == nil && len(set) == 1 {
		for key, value := range set {
			s.Record.Spec.LabelKey, s.Record.Spec.LabelValue = key, value
		}
	}
	return s, err
}

func (a App) readNamed(ctx context.Context, namespace, name string) (*State, error) {
	s := &State{Store: a.store(namespace, name)}
	var digestsErr error
	var reading sync.WaitGroup
	reading.Go(func() { s.Digests, digestsErr = s.Store.Digests(ctx) })
	var err error
	s.Lookup, err = record.Find(ctx, a.Client, namespace, name)
	reading.Wait()
	if s.StoreDenied = cluster.IsDenied(digestsErr); err == nil && !s.StoreDenied {
		err = digestsErr
	}
	return s, err
}

// IsRecord reports whether a key is that of the app's own record.
func (s *State) IsRecord(key resources.Key) bool {
	return key.Kind == "ConfigMap" && (s.Record.Stored() && key == s.Record.ConfigMap.Key() || s.Duplicate != nil && key == s.Duplicate.Key())
}

// SameAs reports whether nobody has written the record between two readings.
func (s *State) SameAs(other *State) bool {
	return s.Record.ConfigMap.GetResourceVersion() == other.Record.ConfigMap.GetResourceVersion()
}

// Revisions lists the app's revisions, oldest first. There are none for a user who may not read them.
func (s *State) Revisions(ctx context.Context) ([]history.Revision, error) {
	if !s.hasHistory() {
		return nil, nil
	}
	revisions, err := s.Store.List(ctx)
	if cluster.IsDenied(err) {
		return nil, nil
	}
	return revisions, err
}

// ListAhead starts the list of revisions that a deploy needs once it has the lock. The list still holds then: whoever
// changes revisions takes the lock first, and a deploy that finds the record changed reads the state again.
func (s *State) ListAhead(ctx context.Context) {
	if s.Record.Stored() && !s.StoreOrphaned {
		s.listedAhead = sync.OnceValues(func() ([]history.Revision, error) { return s.Store.List(ctx) })
		go s.listedAhead() //nolint:errcheck // the deploy gets the error
	}
}

// LastRevision returns the newest of the Revisions that passes a test, whole, or nil.
func (s *State) LastRevision(ctx context.Context, test func(history.Revision) bool) (*history.Revision, error) {
	revisions, err := s.Revisions(ctx)
	for _, listed := range slices.Backward(revisions) {
		if test(listed) {
			r, err := s.Store.Get(ctx, listed.Number)
			if err != nil {
				return nil, err
			}
			return &r, nil
		}
	}
	return nil, err
}

// hasHistory reports whether the app has revisions of its own that the user may read.
func (s *State) hasHistory() bool { return s.Store != nil && !s.StoreDenied && !s.StoreOrphaned }

// Succeeded reports whether a revision's deploy did.
func Succeeded(r history.Revision) bool { return r.Result == history.Succeeded }
