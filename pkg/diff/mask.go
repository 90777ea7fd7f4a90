package diff

import (
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// Masker numbers the values that it hides, so that a diff still shows which
// of them change. It is not safe for concurrent use.
type Masker struct {
	config       *config.Config
	placeholders redact.Placeholders
}

// NewMasker returns a Masker for Secrets and for a Config's diffMaskRules.
func NewMasker(cfg *Config) *Masker {
	return &Masker{config: cfg.rules(), placeholders: redact.Placeholders{}}
}

// Object returns the object without its secret values and without history
// annotations, which may hold copies of them. It returns nil for nil.
func (m *Masker) Object(o *resources.Object) *resources.Object {
	if o == nil {
		return nil
	}
	return m.config.SecretValues().Masked(normalize.WithoutHistory(o), m.config.MaskedMaps, m.placeholders)
}

// Change hides the secret values in a change's sides, conflicts and notes.
func (m *Masker) Change(c *Change) {
	c.Before, c.After = m.Object(c.Before), m.Object(c.After)
	values := m.config.SecretValues()
	for i, note := range c.Notes {
		c.Notes[i] = values.Text(note)
	}
	if c.Immutable != nil {
		c.Immutable.Reason = values.Text(c.Immutable.Reason)
	}
	if len(c.Conflicts) == 0 {
		return
	}
	theirs, ours := m.Object(c.Live), m.Object(c.Desired)
	for i, conflict := range c.Conflicts {
		c.Conflicts[i].Theirs, c.Conflicts[i].Ours = nil, nil
		if path := c.conflictPaths[conflict.Field]; path != nil {
			c.Conflicts[i].Theirs, _ = fields.Get(theirs.Object, path)
			c.Conflicts[i].Ours, _ = fields.Get(ours.Object, path)
		}
	}
}
