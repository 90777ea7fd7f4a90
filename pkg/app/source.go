package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/pkg/resources"
)

// source gives the manifests of a deploy. It runs while the app's state is read and its objects are listed.
type source func() (*desiredSet, error)

// Plan works out how to make the app consist of the input.
func (a *App) Plan(ctx context.Context, in Input, options PlanOptions) (*Plan, error) {
	r, err := newRequest(options, time.Now())
	if err != nil {
		return nil, err
	}
	return a.planFrom(ctx, r, a.fromInput(ctx, r, in))
}

// fromInput loads files and takes the given objects.
func (a *App) fromInput(ctx context.Context, r *request, in Input) source {
	return func() (*desiredSet, error) {
		objects, loadErr := resources.Load(ctx, in.Paths, resources.LoadOptions{Stdin: in.Stdin, Warn: r.tolerate(a.warn)})
		if r.lenient {
			loadErr = kapp.GroupValidation(loadErr)
		}
		for _, o := range in.Objects {
			objects = append(objects, o.Clone())
		}
		if loadErr != nil && len(objects) == 0 {
			return nil, loadErr
		}
		set, err := a.newDesiredSet(ctx, objects, r, r.mapNamespace)
		if err != nil {
			return nil, errors.Join(loadErr, err)
		}
		set.mistakes = errors.Join(loadErr, set.mistakes)
		return set, nil
	}
}

// fromStored takes the manifests of a revision or a saved plan, which are in their namespaces already.
func (a *App) fromStored(ctx context.Context, r *request, objects []*resources.Object) source {
	return func() (*desiredSet, error) {
		return a.newDesiredSet(ctx, objects, r, func(written, fallback string) (string, error) { return cmp.Or(written, fallback), nil })
	}
}
