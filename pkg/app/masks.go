package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// storedValues is what can be known of the secret values of earlier deploys.
type storedValues struct {
	values []redact.Value
	// incomplete says why there may be more.
	incomplete error
}

// startReadingValues reads the app's secret values in the background, if its record says that it has any.
func (s *state) startReadingValues(ctx context.Context) {
	id := s.recordedMasks().ValuesID
	s.secretValues = sync.OnceValues(func() (storedValues, error) {
		if id == "" {
			return storedValues{}, nil
		}
		stored, err := s.store.SecretValues(ctx)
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

func (s *state) recordedMasks() record.Masks { return *cmp.Or(s.Record.Masks, &record.Masks{}) }

// withMasks adds to a Config what earlier deploys masked, and the given secret values.
// objects are those whose names must stay readable.
func (a *App) withMasks(ctx context.Context, cfg *config.Config, s *state, given []redact.Value, objects []*resources.Object) (*config.Config, error) {
	cfg, err := cfg.WithMaskRules(s.recordedMasks().Rules)
	if err != nil {
		return nil, fmt.Errorf("the masks in the app's record: %w", err)
	}
	return a.withSecretValues(ctx, cfg, s, given, objects)
}

// withSecretValues adds to a Config the app's stored secret values and the given ones.
func (a *App) withSecretValues(ctx context.Context, cfg *config.Config, s *state, given []redact.Value, objects []*resources.Object) (*config.Config, error) {
	recorded := s.recordedMasks()
	stored, err := s.secretValues()
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	redactor := a.secrets.Add(slices.Concat(stored.values, given), objects)
	if stored.incomplete != nil && len(recorded.Fields) > 0 {
		a.warn(fmt.Sprintf("the fields that may hold the app's secret values are masked whole, and its logs are not masked: %v", stored.incomplete))
		redactor = redactor.WithFields(recorded.Fields)
	}
	return cfg.WithSecretValues(redactor), nil
}

// maskerOf returns the Masker for showing what revisions hold. Their own Config has the rules, so a
// revision reads the same after later deploys; a secret value is masked whichever deploy brought it.
func (a *App) maskerOf(ctx context.Context, s *state, revisions ...history.Revision) (*diff.Masker, error) {
	var objects []*resources.Object
	var values []redact.Value
	for _, revision := range revisions {
		objects, values = append(objects, revision.Objects...), append(values, revision.SecretValues...)
		// Earlier releases stored no values with an import.
		if len(revision.SecretValues) == 0 && revision.User == helmUser {
			release, _ := decodeRelease(revision.Release) // without it more is masked
			values = append(values, copiedInImport(revision.Objects, release)...)
		}
	}
	// The stored Config passed these checks when it was deployed.
	cfg, _, err := config.Extract(objects, func(error) {})
	if err == nil {
		cfg, err = a.withSecretValues(ctx, cfg, s, values, objects)
	}
	return diff.NewMasker((*diff.Config)(cfg)), err
}

// copiedInImport returns the values to mask in manifests that Helm rendered. release may be nil.
func copiedInImport(objects []*resources.Object, release *source.Release) []redact.Value {
	release = cmp.Or(release, &source.Release{})
	return redact.Copied(objects, release.Values, release.Defaults)
}

// defaultMasks returns the Config of an app whose revision cannot be read. If the record is from before
// records held the masks, nothing tells what the app's Config masked, so the data of every ConfigMap is.
func defaultMasks(s *state) *config.Config {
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

// newMasks is what a deploy leaves for later commands to mask by.
type newMasks struct {
	// rules are the input's. Those of earlier deploys hold too, until the whole app has been deployed without them.
	rules []any
	// values is nil unless they have to be stored.
	values *history.SecretValues
	// fields is slow, and only a deploy that writes needs it.
	fields func() []string
}

func describeMasks(sc *scope, set *desiredSet) newMasks {
	masks := newMasks{rules: set.config.MaskRules()}
	masks.fields = sync.OnceValue(func() []string {
		found := make([][]string, len(set.objects))
		_ = cluster.Each(set.objects, func(i int, o *resources.Object) error {
			found[i] = sc.config.SecretValues().Fields(o)
			return nil
		})
		return sets.List(sets.New(slices.Concat(found...)...).Insert(sc.state.recordedMasks().Fields...))
	})
	stored, _ := sc.state.secretValues() // the scope could not have been made without them
	merged := redact.Merge(stored.values, set.Secrets)
	due := !sets.New(stored.values...).HasAll(merged...)
	if stored.incomplete != nil {
		// Only a deploy of the whole app knows all the values that its objects hold afterwards.
		due = !sc.request.partial()
	}
	if due {
		masks.values = &history.SecretValues{ID: rand.Text(), Values: merged}
	}
	return masks
}

// masksAreCurrent reports whether the state already says all that this deploy would have masked.
func (p *Plan) masksAreCurrent() bool {
	s, masks := p.state, p.deployment.masks
	recorded := s.recordedMasks()
	// Whoever cannot store the values has done all they can once the record tells of them.
	cannotStore := (s.storeDenied || s.Record.Stateless) && recorded.ValuesID != ""
	return (masks.values == nil || cannotStore) && len(missingRules(recorded.Rules, masks.rules)) == 0
}

func missingRules(known, rules []any) []any {
	return slices.DeleteFunc(slices.Clone(rules), func(rule any) bool {
		return slices.ContainsFunc(known, func(other any) bool { return digest.Of(other) == digest.Of(rule) })
	})
}

// recordMasks returns what the record must say while the deploy runs, or once it has succeeded.
func (p *Plan) recordMasks(succeeded bool) *record.Masks {
	recorded, masks := p.state.recordedMasks(), p.deployment.masks
	recorded.Rules, recorded.Fields = slices.Concat(recorded.Rules, missingRules(recorded.Rules, masks.rules)), masks.fields()
	if succeeded && !p.Partial {
		recorded.Rules = masks.rules
	}
	if masks.values != nil {
		recorded.ValuesID = masks.values.ID
	}
	return &recorded
}

// storeSecretValues comes before the first write. Where it is refused, later commands mask by the record's fields.
func (d *deployRun) storeSecretValues(ctx context.Context) error {
	values := d.plan.deployment.masks.values
	if values == nil {
		return nil
	}
	return d.skipIfRefused(noValues, d.books.store(highPriority).SaveSecretValues(ctx, *values, d.plan.state.recordedMasks().ValuesID != ""))
}
