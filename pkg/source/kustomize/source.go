package kustomize

import (
	"context"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/source"
)

// Source is the kustomization in a folder or at a git URL.
type Source struct{ Dir string }

// Render implements source.Source. A kustomization is the same for every target.
func (s Source) Render(ctx context.Context, _ source.Target) (*source.Rendered, error) {
	objects, secrets, err := build(ctx, s.Dir)
	if err != nil {
		return nil, err
	}
	return &source.Rendered{Objects: objects, Secrets: secrets, Paths: []string{s.Dir}}, nil
}

// Patched is a source whose objects get Kustomize's patches.
type Patched struct {
	Source  source.Source
	Patches []Patch
}

// Render implements source.Source.
func (p Patched) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	rendered, err := p.Source.Render(ctx, target)
	if err != nil || len(p.Patches) == 0 {
		return rendered, err
	}
	objects, secrets, err := patchSet{List: p.Patches, Namespace: target.Namespace}.apply(ctx, rendered.Objects)
	if err != nil {
		return nil, redact.New(rendered.Secrets).Error(err)
	}
	rendered.Objects, rendered.Secrets = objects, append(rendered.Secrets, secrets...)
	for _, patch := range p.Patches {
		if patch.Path != "" {
			rendered.Paths = append(rendered.Paths, patch.Path)
		}
	}
	return rendered, nil
}
