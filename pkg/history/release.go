package history

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Release returns how the app's chart was last rendered, or nil. It is kept apart
// from the revisions, because it must outlast them.
func (s *Store) Release(ctx context.Context) (json.RawMessage, error) {
	first, packed, err := s.load(ctx, s.name("chart"))
	if first == nil && errors.Is(err, errMissing) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var release json.RawMessage
	if err := unpack(packed, &release); err != nil {
		return nil, err
	}
	return release, nil
}

// SaveRelease replaces what [Store.Release] returns. replacing says that there probably is one.
func (s *Store) SaveRelease(ctx context.Context, release json.RawMessage, replacing bool) error {
	return s.save(ctx, s.name("chart"), map[string]string{}, map[string]string{}, release, replacing)
}

// CheckRelease is a dry run of [Store.SaveRelease]. A namespace that is yet to be made passes.
func (s *Store) CheckRelease(ctx context.Context, release json.RawMessage, replacing bool) error {
	trial := *s
	trial.dryRun = true
	if err := trial.SaveRelease(ctx, release, replacing); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
