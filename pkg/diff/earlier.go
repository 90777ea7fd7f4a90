package diff

import (
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Expect tells the set of Namespaces and CRDs that do not exist yet, and that
// will be created before it is applied.
func (s *ChangeSet) Expect(objects ...*resources.Object) {
	for _, o := range objects {
		s.noteCreated(o)
	}
}

// Follow tells the set of the changes of other deploys that are applied before it.
// It must come before Plan.
func (s *ChangeSet) Follow(earlier []*Change) {
	var manifests []*resources.Object
	for _, c := range earlier {
		changed := c.Op != Noop && !c.OwnershipOnly
		// The server knows an unchanged CRD already, but an unchanged Service may lead to a webhook that is being repaired.
		if changed || manifest.Kind(c.Desired) != manifest.CRD {
			manifests = append(manifests, c.Desired)
		}
		if changed {
			s.noteChange(c)
		}
		if changed && (c.Live == nil || c.Op == Create) {
			s.noteCreated(c.Desired)
		}
	}
	theirs := newUpcoming(manifests)
	s.upcoming.backends = append(s.upcoming.backends, theirs.backends...)
	for kind, crd := range theirs.crds {
		if s.upcoming.crds[kind] == nil {
			s.upcoming.crds[kind] = crd
		}
	}
}

// Exceeds says what the change does beyond an approved change of the same object, or nothing.
func (c *Change) Exceeds(approved *Change) string {
	switch {
	case c.Op != approved.Op:
		return "it would now need " + string(c.Op) + " in place of " + string(approved.Op)
	case c.Live != nil && approved.Live != nil && c.Live.GetUID() != approved.Live.GetUID():
		return "it has been replaced by another object of its name"
	case c.Replace && !approved.Replace:
		return "it would now have to be replaced"
	case c.Op == Delete && c.Strategy != approved.Strategy:
		return "its delete strategy has changed"
	}
	return exceeds(c, approved)
}
