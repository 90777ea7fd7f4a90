package history

import (
	"context"
	"errors"
	"fmt"

	"github.com/deployer/deployer/internal/manifest"
)

// Digests is what the last deploy knew. It is only a cache.
type Digests struct {
	// Revision is that deploy's number, and Content fingerprints its desired
	// set. Content is empty if it failed.
	Revision int    `json:"revision"`
	Content  string `json:"content"`
	// Objects holds a digest by object key.
	Objects map[string]string `json:"objects"`
	// Record is the backup of the app record that was saved with them.
	Record string `json:"-"`
}

// Digests returns the stored digests; zero if they are missing or damaged.
func (s *Store) Digests(ctx context.Context) (Digests, error) {
	var digests Digests
	first, packed, err := s.load(ctx, s.name("digests"))
	if err == nil {
		digests.Record = manifest.Annotation(first, recordAnnotation)
		err = unpack(packed, &digests)
	}
	if errors.Is(err, ErrDamaged) {
		return Digests{}, nil
	} else if err != nil {
		return Digests{}, fmt.Errorf("reading the app's digests: %w", err)
	}
	return digests, nil
}

// SaveDigests replaces the digests. record is a backup of the app record, which [Store.Record]
// returns. replacing says that digests probably exist, which saves a request.
func (s *Store) SaveDigests(ctx context.Context, digests Digests, record string, replacing bool) error {
	return s.save(ctx, s.name("digests"), map[string]string{}, map[string]string{recordAnnotation: record}, digests, replacing)
}
