package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/history"
)

// storedValues is what can be known of the secret values of earlier deploys.
type storedValues struct {
	values []redact.Value
	// incomplete says why there may be more.
	incomplete error
}

// startReadingValues reads the app's secret values in the background, if its record says that it has any.
func (s *State) startReadingValues(ctx context.Context) {
	id := s.RecordedMasks().ValuesID
	s.secretValues = sync.OnceValues(func() (storedValues, error) {
		if id == "" {
			return storedValues{}, nil
		}
		stored, err := s.Store.SecretValues(ctx)
		switch {
		case cluster.IsDenied(err) || errors.Is(err, history.ErrDamaged):
			return storedValues{incomplete: err}, nil
		case err == nil && stored.ID != id:
			return storedValues{stored.Values, errors.New("the last deploy has not stored the values that it masks")}, nil
		}
		return storedValues{values: stored.Values}, err
	})
	go s.secretValues() //nolint:errcheck // whoever needs the values gets the error
}

// RecordedMasks returns what the record says is to be masked.
func (s *State) RecordedMasks() record.Masks { return *cmp.Or(s.Record.Masks, &record.Masks{}) }

func missingRules(known, rules []any) []any {
	return slices.DeleteFunc(slices.Clone(rules), func(rule any) bool {
		return slices.ContainsFunc(known, func(other any) bool { return digest.Of(other) == digest.Of(rule) })
	})
}

// DefaultMasks returns the Config of an app whose revision cannot be read. If the record is from before
// records held the masks, nothing tells what the app's Config masked, so the data of every ConfigMap is.
func (s *State) DefaultMasks() *config.Config {
	if s.Record.Masks != nil || s.Record.Mode == "" {
		return config.Default()
	}
	configMaps := []any{map[string]any{"apiVersionKindMatcher": map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}}
	cfg, _ := config.Default().WithMaskRules([]any{
		map[string]any{"path": []any{"data"}, "resourceMatchers": configMaps},
		map[string]any{"path": []any{"binaryData"}, "resourceMatchers": configMaps},
	})
	return cfg
}

// SecretValues waits for the values that earlier deploys masked. incomplete says why there may be more.
func (s *State) SecretValues() (values []redact.Value, incomplete, err error) {
	stored, err := s.secretValues()
	return stored.values, stored.incomplete, err
}

// Masks is what a deploy leaves for later commands to mask by.
type Masks struct {
	before *State
	// rules are the input's. Those of earlier deploys hold too, until the whole app has been deployed without them.
	rules   []any
	partial bool
	// values is nil unless they have to be stored.
	values *history.SecretValues
	// fields is slow, and only a deploy that writes needs it.
	fields func() []string
}

// MasksAfter returns the masks after a deploy with these rules and secret values. fields finds where the values land.
func (s *State) MasksAfter(rules []any, values []redact.Value, partial bool, fields func() []string) Masks {
	masks, recorded := Masks{before: s, rules: rules, partial: partial}, s.RecordedMasks().Fields
	masks.fields = sync.OnceValue(func() []string { return sets.List(sets.New(fields()...).Insert(recorded...)) })
	stored, _ := s.secretValues() // no plan could have been made without them
	merged := redact.Merge(stored.values, values)
	due := !sets.New(stored.values...).HasAll(merged...)
	if stored.incomplete != nil {
		// Only a deploy of the whole app knows all the values that its objects hold afterwards.
		due = !partial
	}
	if due {
		masks.values = &history.SecretValues{ID: rand.Text(), Values: merged}
	}
	return masks
}

// AreStored reports whether the state already says all that the deploy would have masked.
func (m Masks) AreStored() bool {
	recorded := m.before.RecordedMasks()
	// Whoever cannot store the values has done all they can once the record tells of them.
	cannotStore := (m.before.StoreDenied || m.before.Record.Stateless) && recorded.ValuesID != ""
	return (m.values == nil || cannotStore) && len(missingRules(recorded.Rules, m.rules)) == 0
}

// SearchAhead starts the search of every object that ForRecord has to wait for.
func (m Masks) SearchAhead() { go m.fields() }

// ForRecord returns what the record must say while the deploy runs, or once it has succeeded.
func (m Masks) ForRecord(done bool) *record.Masks {
	recorded := m.before.RecordedMasks()
	recorded.Rules, recorded.Fields = slices.Concat(recorded.Rules, missingRules(recorded.Rules, m.rules)), m.fields()
	if done && !m.partial {
		recorded.Rules = m.rules
	}
	if m.values != nil {
		recorded.ValuesID = m.values.ID
	}
	return &recorded
}
