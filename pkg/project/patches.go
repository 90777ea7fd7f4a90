package project

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/project/internal/file"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/kustomize"
)

// patched is a source with an app's patches. It masks the fields that their secret variables reach.
type patched struct {
	source  source.Source
	file    *file.File
	patches []file.Patch
}

func (p patched) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	var plain, varied []kustomize.Patch
	var secrets []values.Scalar
	for _, patch := range p.patches {
		text := patch.Patch
		plain, varied = append(plain, p.convert(patch, text.Value)), append(varied, p.convert(patch, cmp.Or(text.Other, text.Value)))
		secrets = append(secrets, text.Secrets...)
	}
	if len(secrets) == 0 {
		return kustomize.Patched{Source: p.source, Patches: plain}.Render(ctx, target)
	}
	unpatched, err := p.source.Render(ctx, target)
	if err != nil {
		return nil, err
	}
	rendered, err := kustomize.Patched{Source: fixed{unpatched}, Patches: plain}.Render(ctx, target)
	if err != nil {
		return nil, values.Hide(err, secrets)
	}
	// If the patches refuse other values, all that they change is masked.
	other, err := kustomize.Patched{Source: fixed{unpatched}, Patches: varied}.Render(ctx, target)
	if err != nil {
		other = unpatched
	}
	rendered.Secrets = slices.Concat(rendered.Secrets, values.Searchable(secrets...), redact.Dependent(rendered.Objects, other.Objects))
	return rendered, nil
}

func (p patched) convert(written file.Patch, text string) kustomize.Patch {
	patch := kustomize.Patch{Path: p.file.Path(written.Path), Patch: text, Options: new(types.PatchArgs(written.Options))}
	if t := written.Target; t != nil {
		patch.Target = &types.Selector{LabelSelector: t.LabelSelector.Value, AnnotationSelector: t.AnnotationSelector.Value}
		id := &patch.Target.ResId
		id.Group, id.Version, id.Kind, id.Name, id.Namespace = t.Group.Value, t.Version.Value, t.Kind.Value, t.Name.Value, t.Namespace.Value
	}
	return patch
}

// fixed gives the same render each time. A patch changes none of its objects.
type fixed struct{ rendered *source.Rendered }

func (f fixed) Render(context.Context, source.Target) (*source.Rendered, error) {
	copied := *f.rendered
	copied.Secrets, copied.Paths = slices.Clone(copied.Secrets), slices.Clone(copied.Paths)
	return &copied, nil
}
