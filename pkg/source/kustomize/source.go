package kustomize

import (
	"context"

	"github.com/deployer/deployer/pkg/source"
)

// Source is the kustomization in a folder or at a git URL.
type Source struct{ Dir string }

// Render implements source.Source. A kustomization is the same for every target.
func (s Source) Render(ctx context.Context, _ source.Target) (*source.Rendered, error) {
	objects, secrets, err := Build(ctx, s.Dir)
	if err != nil {
		return nil, err
	}
	return &source.Rendered{Objects: objects, Secrets: secrets, Paths: []string{s.Dir}}, nil
}
