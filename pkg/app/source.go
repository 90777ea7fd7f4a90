package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/internal/source/sops"
	"github.com/deployer/deployer/pkg/resources"
)

// setReader gives the manifests of a deploy. It runs while the app's state is
// read and its objects are listed, and waits for the state only if it needs it.
type setReader func(ctx context.Context, state func() (*state, error)) (*desiredSet, error)

// Plan works out how to make the app consist of the input.
func (a *App) Plan(ctx context.Context, in Input, options PlanOptions) (*Plan, error) {
	options.PreferSSA = options.PreferSSA || in.Source != nil
	r, err := newRequest(options, planTime())
	if err != nil {
		return nil, err
	}
	return a.planFrom(ctx, r, a.fromInput(ctx, r, in))
}

// load reads the files and copies the given objects.
func (in Input) load(ctx context.Context, r *request, decrypter *sops.Decrypter, warn warner) ([]*resources.Object, error) {
	objects, err := resources.Load(ctx, in.Paths, resources.LoadOptions{Stdin: in.Stdin, Warn: r.tolerate(warn), Decrypt: decrypter.Manifests})
	if r.lenient {
		err = kapp.GroupValidation(err)
	}
	// In Helm, -f names a values file.
	if _, isChart := in.Source.(source.ChartSource); isChart && err != nil && len(objects) == 0 {
		err = errors.Join(err, errors.New("-f adds manifests; give a chart's values with --values"))
	}
	return append(objects, cloneAll(in.Objects)...), err
}

func cloneAll(objects []*resources.Object) []*resources.Object {
	clones := make([]*resources.Object, len(objects))
	for i, o := range objects {
		clones[i] = o.Clone()
	}
	return clones
}

// fromInput loads files, takes the given objects and renders the source.
func (a *App) fromInput(ctx context.Context, r *request, in Input) setReader {
	var decrypter sops.Decrypter
	load := sync.OnceValues(func() ([]*resources.Object, error) { return in.load(ctx, r, &decrypter, a.warn) })
	var read setReader
	read = func(ctx context.Context, state func() (*state, error)) (*desiredSet, error) {
		objects, loadErr := load()
		a.secrets.add(decrypter.Values(), objects)
		if loadErr != nil && len(objects) == 0 {
			return nil, loadErr
		}
		var rendered rendering
		if in.Source != nil {
			var err error
			if rendered, err = a.render(ctx, r, in.Source, state); err != nil {
				return nil, errors.Join(loadErr, err)
			}
			keepChartCRDs(rendered.Rendered)
			objects = slices.Concat(rendered.Objects, cloneAll(objects))
		}
		a.secrets.add(rendered.Secrets, rendered.Objects)
		rendered.Secrets = slices.Concat(rendered.Secrets, decrypter.Values())
		set, err := a.newDesiredSet(ctx, objects, r, r.mapNamespace)
		if err != nil {
			return nil, errors.Join(loadErr, err)
		}
		set.mistakes, set.rendering = errors.Join(loadErr, set.mistakes), rendered
		set.commit = findCommit(ctx, slices.Concat(rendered.Paths, in.Paths))
		if in.Source != nil {
			set.reread = read
		}
		return set, nil
	}
	return read
}

// fromStored takes the manifests of a revision or a saved plan, which are in their namespaces
// already. release is nil unless they came from a chart.
func (a *App) fromStored(r *request, objects []*resources.Object, release *source.Release, secrets []redact.Value) setReader {
	return func(ctx context.Context, state func() (*state, error)) (*desiredSet, error) {
		a.secrets.add(secrets, objects)
		set, err := a.newDesiredSet(ctx, objects, r, keepNamespace)
		if err == nil && release != nil {
			set.rendering, err = restoreRelease(ctx, release, state)
		}
		if err != nil {
			return nil, err
		}
		set.Secrets = secrets
		return set, nil
	}
}

func keepNamespace(written, fallback string) (string, error) { return cmp.Or(written, fallback), nil }
