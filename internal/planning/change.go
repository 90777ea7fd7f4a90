package planning

import (
	"reflect"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/mask"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Change is what a plan shows of one object, with what it takes to make it so.
type Change struct {
	diff.Change
	// Write is nil where nothing is sent.
	Write *write.Requests

	input Input
	// digest is set where the live object is known to be what the manifest makes.
	digest string
	// effects fingerprints the old value at each changed path, to tell whether
	// a change that was planned again is still the one that was approved.
	effects map[string]string
	// followsRival means that the body depends on another manager's field, which no digest covers.
	followsRival bool
	// conflictPaths holds the path of each conflict's field, where it is known.
	conflictPaths map[string]fieldpath.Path
}

// Plain returns a change that no factory has planned.
func Plain(c diff.Change) *Change { return &Change{Change: c} }

// Awaits reports whether another change of the deploy may lift a refusal of this one.
func (c *Change) Awaits(refusal error) bool { return c.input.Upcoming.Explains(c.Desired, refusal) }

// Compare returns the change between two manifests of one object, without a
// cluster. Either may be nil.
func Compare(before, after *resources.Object) *Change {
	c := Plain(diff.Change{Op: diff.Update, Desired: after, Live: before, Before: before, After: after})
	switch {
	case before == nil:
		c.Op = diff.Create
	case after == nil:
		c.Op = diff.Delete
	case reflect.DeepEqual(before.Object, after.Object):
		c.Op, c.Before, c.After = diff.Noop, nil, nil
	}
	return c
}

// Mask hides the secret values in what the change shows. Sent is masked even with showSecrets.
func (c *Change) Mask(masker *mask.Masker, showSecrets bool) {
	if !showSecrets {
		c.Before, c.After = masker.Object(c.Before), masker.Object(c.After)
		if len(c.Conflicts) > 0 {
			theirs, ours := masker.Object(c.Live), masker.Object(c.Desired)
			for i, conflict := range c.Conflicts {
				c.Conflicts[i].Theirs, c.Conflicts[i].Ours = nil, nil
				if path := c.conflictPaths[conflict.Field]; path != nil {
					c.Conflicts[i].Theirs, _ = fields.Get(theirs.Object, path)
					c.Conflicts[i].Ours, _ = fields.Get(ours.Object, path)
				}
			}
		}
	}
	c.Sent = masker.Object(c.Sent)
}
