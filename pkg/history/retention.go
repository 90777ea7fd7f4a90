package history

import (
	"context"
	"slices"

	"github.com/deployer/deployer/pkg/resources"
)

// Trim deletes all but the newest keep of the listed revisions. It spares the
// newest successful one, unless keep is 0, so that a rollback is always possible.
func (s *Store) Trim(ctx context.Context, revisions []Revision, keep int) error {
	numbers := expired(revisions, keep)
	if len(numbers) == 0 {
		return nil
	}
	parts, _, err := s.Secrets(ctx)
	if err != nil {
		return err
	}
	var secrets []*resources.Object
	for _, number := range numbers {
		secrets = append(secrets, parts[number]...)
	}
	return s.delete(ctx, secrets)
}

func expired(revisions []Revision, keep int) []int {
	var numbers []int
	successKept := keep == 0
	for i, r := range slices.Backward(revisions) {
		if len(revisions)-i > keep && (successKept || r.Result != Succeeded) {
			numbers = append(numbers, r.Number)
		}
		successKept = successKept || r.Result == Succeeded
	}
	return numbers
}
