package diff

import "github.com/deployer/deployer/pkg/resources"

// Expect tells the set of Namespaces and CRDs that do not exist yet, and that
// will be created before it is applied.
func (s *ChangeSet) Expect(objects ...*resources.Object) {
	for _, o := range objects {
		s.noteCreated(o)
	}
}
