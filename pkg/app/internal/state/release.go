package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/history"
)

// NextRevision returns the number of the revision that a deploy would store.
func (s *State) NextRevision(ctx context.Context) (int, error) {
	// The digests know the newest revision, unless they are lost or its deploy was cut short.
	if !s.Exists || !s.hasHistory() || s.Digests.Content != "" && s.Record.Spec.LastChange.Succeeded() {
		return s.Digests.Revision + 1, nil
	}
	revisions, err := s.Store.List(ctx)
	if len(revisions) == 0 {
		return s.Digests.Revision + 1, err
	}
	return max(revisions[len(revisions)-1].Number, s.Digests.Revision) + 1, nil
}

// LastRelease returns how the app's chart was last rendered, or nil if it never had one.
func (s *State) LastRelease(ctx context.Context) (*chartstate.Release, error) {
	switch {
	case s.StoreDenied:
		return nil, fmt.Errorf("%w in namespace %s", chartstate.ErrDenied, s.Record.Namespace())
	case !s.Exists || s.Store == nil || s.StoreOrphaned:
		return nil, nil
	}
	stored, err := s.Store.Release(ctx)
	if stored == nil && (err == nil || errors.Is(err, history.ErrDamaged)) {
		// Each revision has a copy.
		revision, revisionErr := s.LastRevision(ctx, func(r history.Revision) bool { return r.Chart != "" })
		if revision != nil {
			stored, err = revision.Release, nil
		}
		err = errors.Join(err, revisionErr)
	}
	if cluster.IsDenied(err) {
		return nil, fmt.Errorf("%w in namespace %s", chartstate.ErrDenied, s.Record.Namespace())
	} else if err != nil {
		return nil, fmt.Errorf("reading the chart's recorded values: %w", err)
	}
	return DecodeRelease(stored)
}

// DecodeRelease returns nil for nothing.
func DecodeRelease(stored json.RawMessage) (*chartstate.Release, error) {
	release, err := chartstate.DecodeRelease(stored)
	if err != nil {
		return nil, fmt.Errorf("the chart's recorded values are %w", history.ErrDamaged)
	}
	return release, nil
}
