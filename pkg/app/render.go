package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Render returns the manifests that a deploy of the input would use, in their
// namespaces and with the hooks. They are masked unless options.ShowSecrets is set.
func (a *App) Render(ctx context.Context, in Input, options PlanOptions) ([]*resources.Object, error) {
	r, err := newRequest(options, time.Now())
	if err != nil {
		return nil, err
	}
	go a.client.Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
	objects, err := a.renderManifests(ctx, r, in, func() (rendering, error) {
		return a.render(ctx, r, in.Source, func() (*state.State, error) { return a.readState(ctx, r.formerName, r.now) })
	})
	if err != nil {
		return nil, err
	}
	table, err := a.newKindTable(ctx, objects)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		// An object that a deploy would refuse is still worth seeing, as it was written.
		_ = table.place(o, r.mapNamespace, a.ref.Namespace)
	}
	return objects, nil
}

// RenderOffline is [App.Render] for a new app and without a cluster. Namespaces stay as they were written.
func RenderOffline(ctx context.Context, ref Ref, in Input, options PlanOptions, warn func(string)) ([]*resources.Object, error) {
	ref, err := ref.checked()
	if err != nil {
		return nil, err
	}
	r, err := newRequest(options, time.Now())
	if err != nil {
		return nil, err
	}
	a := newApp(ref, warn)
	return a.renderManifests(ctx, r, in, func() (rendering, error) {
		rendered, err := in.Source.Render(ctx, source.Target{
			App: cmp.Or(r.ReleaseName, ref.Name), Namespace: ref.Namespace, Warn: a.warn, Deploy: chartstate.Deploy{Revision: 1, Install: true},
		})
		return rendering{Rendered: *cmp.Or(rendered, &source.Rendered{})}, err
	})
}

func (a *App) renderManifests(ctx context.Context, r *request, in Input, render func() (rendering, error)) ([]*resources.Object, error) {
	files, err := a.load(ctx, r, in)
	var rendered rendering
	if err == nil && in.Source != nil {
		rendered, err = render()
	}
	objects := slices.Concat(rendered.Objects, files.Objects)
	secrets := a.secrets.Add(rendered.Secrets, objects)
	if err != nil {
		return nil, secrets.Error(err)
	}
	for _, remark := range rendered.Remarks {
		a.warn(remark)
	}
	if r.NoHooks {
		objects = slices.DeleteFunc(objects, r.isHook)
	}
	return maskManifests(objects, secrets, r.ShowSecrets, a.warn)
}

// maskManifests leaves the Config documents out, once their masks are applied.
func maskManifests(documents []*resources.Object, secrets *redact.Redactor, showSecrets bool, warn warner) ([]*resources.Object, error) {
	cfg, objects, err := config.Extract(documents, warn.err)
	if err != nil || showSecrets {
		return objects, secrets.Error(err)
	}
	return lists.Map(objects, diff.NewMasker((*diff.Config)(cfg.WithSecretValues(secrets))).Object), nil
}
