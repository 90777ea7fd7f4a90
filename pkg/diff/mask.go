package diff

import (
	"github.com/deployer/deployer/internal/fields"
	"github.com/deployer/deployer/internal/mask"
)

// Mask hides the secret values in what the change shows. Sent is masked even with showSecrets.
func (c *Change) Mask(masker *mask.Masker, showSecrets bool) {
	if !showSecrets {
		c.Before, c.After = masker.Object(c.Before), masker.Object(c.After)
		if len(c.Conflicts) > 0 {
			theirs, ours := masker.Object(c.Live), masker.Object(c.Desired)
			for i, conflict := range c.Conflicts {
				if conflict.path == nil {
					continue
				}
				c.Conflicts[i].Theirs, _ = fields.Get(theirs.Object, conflict.path)
				c.Conflicts[i].Ours, _ = fields.Get(ours.Object, conflict.path)
			}
		}
	}
	c.Sent = masker.Object(c.Sent)
}
