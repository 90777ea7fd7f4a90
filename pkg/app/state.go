package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/store"
	"github.com/deployer/deployer/pkg/history"
)

// state is what the cluster remembers of an app.
type state struct {
	// Lookup's Record is never nil here. For a new, recovered or labelled app it is not stored.
	record.Lookup
	// exists means that the app may have objects.
	exists bool
	// selector finds them.
	selector labels.Selector
	// locked means that somebody was changing them.
	locked bool

	// store is nil for a labelled app.
	store   *store.Store
	digests store.Digests
	// blind means that the user may not read the store.
	blind bool
}

// backup is the part of the record that is kept beside each revision.
type backup struct {
	LabelKey   string `json:"labelKey"`
	LabelValue string `json:"labelValue"`
	record.Settings
}

func encodeBackup(r *record.Record) string {
	raw, _ := json.Marshal(backup{r.Spec.LabelKey, r.Spec.LabelValue, r.Settings})
	return string(raw)
}

// readState reads the app's state, or else that of prevApp. A new app gets its label from now.
func (a *App) readState(ctx context.Context, prevApp string, now time.Time) (*state, error) {
	if text, labelled := a.ref.selector(); labelled {
		return a.labelledState(text)
	}
	s, err := a.readNamed(ctx, a.ref.Name)
	if err == nil && s.Record == nil && prevApp != "" {
		var previous *state
		if previous, err = a.readNamed(ctx, prevApp); err == nil && previous.Record != nil {
			previous.PlainTaken, s = s.PlainTaken, previous
		}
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
	s.locked = s.Record.Lock.HeldAt(a.client.Now())
	s.selector, err = labels.ValidatedSelectorFromSet(labels.Set{s.Record.Spec.LabelKey: s.Record.Spec.LabelValue})
	return s, err
}

// existingState is readState for what needs the app to exist.
func (a *App) existingState(ctx context.Context, prevApp string) (*state, error) {
	s, err := a.readState(ctx, prevApp, time.Now())
	if err == nil && !s.exists {
		return nil, a.notFound()
	}
	return s, err
}

func (a *App) labelledState(text string) (*state, error) {
	selector, err := labels.Parse(text)
	s := &state{exists: true, selector: selector, Lookup: record.Lookup{Record: record.New(a.ref.StateNamespace, "", "")}}
	s.Record.Spec = record.Spec{}
	if set, err := labels.ConvertSelectorToLabelsMap(text); err == nil && len(set) == 1 {
		for key, value := range set {
			s.Record.Spec.LabelKey, s.Record.Spec.LabelValue = key, value
		}
	}
	return s, err
}

func (a *App) readNamed(ctx context.Context, name string) (*state, error) {
	s := &state{store: store.New(a.client, a.ref.StateNamespace, name)}
	var digestsErr error
	var reading sync.WaitGroup
	reading.Go(func() { s.digests, digestsErr = s.store.Digests(ctx) })
	var err error
	s.Lookup, err = record.Find(ctx, a.client, a.ref.StateNamespace, name)
	reading.Wait()
	if s.blind = cluster.IsDenied(digestsErr); err == nil && !s.blind {
		err = digestsErr
	}
	return s, err
}

// recover rebuilds a missing record from the app's revisions, or from the
// Namespace that was made for it by a deploy that got no further.
func (a *App) recover(ctx context.Context, s *state) error {
	var saved backup
	if !s.blind {
		text, err := s.store.Record(ctx)
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		_ = json.Unmarshal([]byte(text), &saved) // a damaged backup recovers nothing
	}
	hadRecord := saved.LabelKey != "" && saved.LabelValue != ""
	if !hadRecord {
		namespace, err := a.client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: a.ref.StateNamespace})
		if err != nil && !cluster.IsDenied(err) {
			return err
		}
		if namespace == nil || manifest.Annotation(namespace, names.StateOf) != a.ref.Name || manifest.Label(namespace, names.AppLabel) == "" {
			return nil
		}
		saved = backup{LabelKey: names.AppLabel, LabelValue: manifest.Label(namespace, names.AppLabel), Settings: s.Record.Settings}
	}
	// kapp's rename leaves the revisions behind, and two apps must never share a label.
	if apps, err := a.allApps(ctx); err != nil || apps.withLabel(saved.LabelKey, saved.LabelValue) != nil {
		return err
	}
	if hadRecord {
		a.warn(fmt.Sprintf("the record of app %q is missing: recovered it from the app's revisions", a.ref.Name))
	}
	s.exists, s.Record.Settings = true, saved.Settings
	s.Record.Spec = record.Spec{LabelKey: saved.LabelKey, LabelValue: saved.LabelValue}
	return nil
}

// sameAs reports whether nobody has written the record between two readings.
func (s *state) sameAs(other *state) bool {
	return s.Record.ConfigMap.GetResourceVersion() == other.Record.ConfigMap.GetResourceVersion()
}

// lastRevision returns the newest revision that passes a test, whole, or nil
// if there is none or the user may not read it.
func (s *state) lastRevision(ctx context.Context, test func(history.Revision) bool) (*history.Revision, error) {
	if s.store == nil || s.blind {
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
