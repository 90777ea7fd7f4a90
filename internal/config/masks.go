package config

import (
	"errors"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

const maskRulesKey = "diffMaskRules"

// MaskRules returns the user's diffMaskRules as they were written.
func (c *Config) MaskRules() []any { return c.maskRules }

// WithMaskRules returns the Config with more diffMaskRules, given in the form that MaskRules returns.
func (c *Config) WithMaskRules(written []any) (*Config, error) {
	if len(written) == 0 {
		return c, nil
	}
	with := *c
	// Read them as kapp's Config, where an unknown field is only a warning. That warning was printed
	// when the rules were deployed.
	doc := resources.New(map[string]any{"apiVersion": names.KappConfigVersion, "kind": "Config", maskRulesKey: written})
	found := &findings{}
	with.read(place{findings: found, doc: doc})
	return &with, errors.Join(found.errs...)
}

// SecretValues returns the Redactor for the values that are masked in any field, or nil.
func (c *Config) SecretValues() *redact.Redactor { return c.secretValues }

// WithSecretValues returns the Config with values to mask in any field where they appear.
func (c *Config) WithSecretValues(values *redact.Redactor) *Config {
	with := *c
	with.secretValues = values
	return &with
}
