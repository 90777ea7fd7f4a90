package history

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/resources"
)

// Secrets returns the Secrets that hold each revision, by its number, and those that hold the
// digests. They are sorted by name, and have only their metadata.
func (s *Store) Secrets(ctx context.Context) (revisions map[int][]*resources.Object, digests []*resources.Object, err error) {
	secrets, err := s.secrets(ctx, true)
	revisions, digests = s.sortOut(secrets)
	return revisions, digests, err
}

func (s *Store) sortOut(secrets []*resources.Object) (revisions map[int][]*resources.Object, digests []*resources.Object) {
	slices.SortFunc(secrets, func(a, b *resources.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	revisions = map[int][]*resources.Object{}
	for _, secret := range secrets {
		if number := revisionNumber(secret); number > 0 {
			revisions[number] = append(revisions[number], secret)
		} else if strings.HasPrefix(secret.GetName(), s.name("digests")) {
			digests = append(digests, secret)
		}
	}
	return revisions, digests
}
