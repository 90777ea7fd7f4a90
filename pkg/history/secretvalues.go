package history

import (
	"context"
	"fmt"

	"github.com/deployer/deployer/internal/redact"
)

const secretValuesName = "masks"

// SecretValue is a decrypted or random value, which is masked wherever it lands.
type SecretValue = redact.Value

// SecretValues are the decrypted and random values that an app has been given, oldest first. They
// are kept apart from the revisions, since an object may hold a value for longer than those last.
type SecretValues struct {
	// ID changes whenever the values do.
	ID     string        `json:"id"`
	Values []SecretValue `json:"values"`
}

// SecretValues returns the stored values. If they are missing, the error is [ErrDamaged].
func (s *Store) SecretValues(ctx context.Context) (SecretValues, error) {
	var values SecretValues
	_, packed, err := s.load(ctx, s.name(secretValuesName))
	if err == nil {
		err = unpack(packed, &values)
	}
	if err != nil {
		return SecretValues{}, fmt.Errorf("reading the values that the app masks: %w", err)
	}
	return values, nil
}

// SaveSecretValues replaces the stored values. replacing says that some probably exist.
func (s *Store) SaveSecretValues(ctx context.Context, values SecretValues, replacing bool) error {
	return s.save(ctx, s.name(secretValuesName), map[string]string{}, map[string]string{}, values, replacing)
}
