package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// withMasks adds to a Config what earlier deploys masked, and the given secret values.
// objects are those whose names must stay readable.
func (a *App) withMasks(ctx context.Context, cfg *config.Config, s *state.State, given []redact.Value, objects []*resources.Object) (*config.Config, error) {
	cfg, err := cfg.WithMaskRules(s.RecordedMasks().Rules)
	if err != nil {
		return nil, fmt.Errorf("the masks in the app's record: %w", err)
	}
	return a.withSecretValues(ctx, cfg, s, given, objects)
}

// withSecretValues adds to a Config the app's stored secret values and the given ones.
func (a *App) withSecretValues(ctx context.Context, cfg *config.Config, s *state.State, given []redact.Value, objects []*resources.Object) (*config.Config, error) {
	recorded := s.RecordedMasks()
	stored, incomplete, err := s.SecretValues()
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	redactor := a.secrets.Add(slices.Concat(stored, given), objects)
	if incomplete != nil && len(recorded.Fields) > 0 {
		a.warn(fmt.Sprintf("the fields that may hold the app's secret values are masked whole, and its logs are not masked: %v", incomplete))
		redactor = redactor.WithFields(recorded.Fields)
	}
	return cfg.WithSecretValues(redactor), nil
}

// maskerOf returns the Masker for showing what revisions hold. Their own Config has the rules, so a
// revision reads the same after later deploys; a secret value is masked whichever deploy brought it.
func (a *App) maskerOf(ctx context.Context, s *state.State, revisions ...history.Revision) (*diff.Masker, error) {
	var objects []*resources.Object
	var values []redact.Value
	for _, revision := range revisions {
		objects, values = append(objects, revision.Objects...), slices.Concat(values, revision.SecretValues, unstoredValues(revision))
	}
	// The stored Config passed these checks when it was deployed.
	cfg, _, err := config.Extract(objects, func(error) {})
	if err == nil {
		cfg, err = a.withSecretValues(ctx, cfg, s, values, objects)
	}
	return diff.NewMasker((*diff.Config)(cfg)), err
}

// unstoredValues returns the values to mask in a revision that was imported without any, as earlier releases did.
func unstoredValues(revision history.Revision) []redact.Value {
	if len(revision.SecretValues) > 0 || revision.User != helm.User {
		return nil
	}
	release, _ := state.DecodeRelease(revision.Release) // without it more is masked
	return copiedInImport(revision.Objects, release)
}

// copiedInImport returns the values to mask in manifests that Helm rendered. release may be nil.
func copiedInImport(objects []*resources.Object, release *chartstate.Release) []redact.Value {
	release = cmp.Or(release, &chartstate.Release{})
	return redact.Copied(objects, release.Values, release.Defaults)
}

func describeMasks(sc *scope, set *desiredSet) state.Masks {
	return sc.state.MasksAfter(set.config.MaskRules(), set.Secrets, sc.request.partial(), func() []string {
		found := make([][]string, len(set.objects))
		_ = cluster.Each(set.objects, func(i int, o *resources.Object) error {
			found[i] = sc.config.SecretValues().Fields(o)
			return nil
		})
		return slices.Concat(found...)
	})
}

// ownerMasks masks each object as the app that has deployed it does. That is another app
// where the object is being adopted, or was found by a label selector.
type ownerMasks struct {
	sc *scope
	// byLabel is keyed by the value of the other app's label, and by "" for this app.
	byLabel map[string]masking
}

// masking is a Config with its Masker.
type masking struct {
	*diff.Masker
	config *config.Config
}

func newMasking(cfg *config.Config) masking {
	return masking{diff.NewMasker((*diff.Config)(cfg)), cfg}
}

func newOwnerMasks(sc *scope) ownerMasks {
	return ownerMasks{sc, map[string]masking{"": newMasking(sc.config)}}
}

// of takes a live object, or nil. Another app's secret values are not
// read; its record names the fields in which they have landed.
func (m ownerMasks) of(live *resources.Object) (masking, error) {
	label := ""
	// A labelled app has no state, even if its selector is the label of a named one.
	if live != nil && (m.sc.state.Store == nil || !ownership(m.sc).Owns(live)) {
		label = manifest.Label(live, names.AppLabel)
	}
	if known, found := m.byLabel[label]; found {
		return known, nil
	}
	apps, err := m.sc.apps()
	if err != nil {
		return masking{}, err
	}
	m.byLabel[label] = m.byLabel[""]
	if owner := apps.WithLabel(names.AppLabel, label); owner != nil && owner.Masks != nil {
		cfg, err := m.sc.config.WithMaskRules(owner.Masks.Rules)
		if err != nil {
			return masking{}, fmt.Errorf("the masks in the record of app '%s': %w", owner.Name(), err)
		}
		if len(owner.Masks.Rules)+len(owner.Masks.Fields) > 0 {
			m.byLabel[label] = newMasking(cfg.WithSecretValues(cfg.SecretValues().WithFields(owner.Masks.Fields)))
		}
	}
	return m.byLabel[label], nil
}
