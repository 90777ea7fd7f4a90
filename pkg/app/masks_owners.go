package app

import (
	"fmt"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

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
