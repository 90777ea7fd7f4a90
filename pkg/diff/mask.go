package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// Masker numbers the values that it hides, so that a diff still shows which
// of them change. It is not safe for concurrent use.
type Masker struct {
	config  *config.Config
	byValue map[string]string
}

// NewMasker returns a Masker for Secrets and for a Config's diffMaskRules.
func NewMasker(cfg *Config) *Masker {
	return &Masker{config: cfg.rules(), byValue: map[string]string{}}
}

// Object returns the object without its secret values and without history
// annotations, which may hold copies of them. It returns nil for nil.
func (m *Masker) Object(o *resources.Object) *resources.Object {
	if o == nil {
		return nil
	}
	o = normalize.WithoutHistory(o)
	if len(m.config.MaskedMaps(o)) == 0 {
		return o
	}
	o = o.Clone()
	for _, secrets := range m.config.MaskedMaps(o) {
		for _, key := range slices.Sorted(maps.Keys(secrets)) {
			secrets[key] = m.placeholder(secrets[key])
		}
	}
	return o
}

// Change hides the secret values in a change's sides and conflicts.
func (m *Masker) Change(c *Change) {
	c.Before, c.After = m.Object(c.Before), m.Object(c.After)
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

func (m *Masker) placeholder(value any) string {
	id := digest.Of(value)
	if m.byValue[id] == "" {
		m.byValue[id] = fmt.Sprintf("<-- value not shown (#%d)", len(m.byValue)+1)
	}
	return m.byValue[id]
}
