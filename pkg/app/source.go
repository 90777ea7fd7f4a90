package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// setReader gives the manifests of a deploy. It runs while the app's state is
// read and its objects are listed, and waits for the state only if it needs it.
type setReader func(ctx context.Context, readState func() (*state.State, error)) (*desiredSet, error)

// Plan works out how to make the app consist of the input.
func (a *App) Plan(ctx context.Context, in Input, options PlanOptions) (*Plan, error) {
	options.PreferSSA = options.PreferSSA || in.Source != nil
	r, err := newRequest(options, planTime())
	if err != nil {
		return nil, err
	}
	return a.planFrom(ctx, r, a.fromInput(ctx, r, in))
}

// load reads the files and copies the given objects. An error may come with the objects that were in order.
func (a *App) load(ctx context.Context, r *request, in Input) (source.Rendered, error) {
	read, err := source.Files{Paths: in.Paths, Stdin: in.Stdin, Tolerate: r.tolerate(a.warn)}.Render(ctx, source.Target{})
	err = r.rewordMistakes(err)
	// In Helm, -f names a values file.
	if _, isChart := in.Source.(chartSource); isChart && err != nil && len(read.Objects) == 0 {
		err = errors.Join(err, fmt.Errorf("%s adds manifests; give a chart's values with %s", option.Paths, option.ValuesFiles))
	}
	read.Objects = append(read.Objects, cloneAll(in.Objects)...)
	a.secrets.Add(read.Secrets, read.Objects)
	return *read, err
}

func cloneAll(objects []*resources.Object) []*resources.Object {
	return lists.Map(objects, (*resources.Object).Clone)
}

// fromInput renders the source, if any, and adds the files and the given objects.
func (a *App) fromInput(ctx context.Context, r *request, in Input) (read setReader) {
	load := sync.OnceValues(func() (source.Rendered, error) { return a.load(ctx, r, in) })
	read = func(ctx context.Context, readState func() (*state.State, error)) (set *desiredSet, err error) {
		files, filesErr := load()
		if filesErr != nil && len(files.Objects) == 0 {
			return nil, filesErr
		}
		var rendered rendering
		var reread setReader
		if in.Source != nil {
			if rendered, err = a.render(ctx, r, in.Source, readState); err != nil {
				return nil, errors.Join(filesErr, err)
			}
			helm.KeepCRDs(rendered.Rendered)
			a.secrets.Add(rendered.Secrets, rendered.Objects)
			// The set changes its objects, and a later render needs the files as they were.
			files.Objects, reread = cloneAll(files.Objects), read
		}
		objects := slices.Concat(rendered.Objects, files.Objects)
		if err = a.checkDeployable(r, objects); err == nil {
			set, err = a.newDesiredSet(ctx, objects, rendered.Release, r, r.mapNamespace)
		}
		if err != nil {
			return nil, errors.Join(filesErr, err)
		}
		rendered.Secrets = slices.Concat(rendered.Secrets, files.Secrets)
		set.mistakes, set.rendering, set.reread = errors.Join(filesErr, set.mistakes), rendered, reread
		set.commit = a.findCommit(ctx, slices.Concat(rendered.Paths, in.Paths))
		return set, nil
	}
	return read
}

// checkDeployable refuses manifests that have a mask or ciphertext in place of a value.
func (a *App) checkDeployable(r *request, objects []*resources.Object) error {
	err := errors.Join(lists.Map(objects, redact.CheckObject)...)
	if warn := r.tolerate(a.warn); err != nil && warn != nil {
		warn(err)
		return nil
	}
	return err
}

// fromStored takes the manifests of a revision or a saved plan, which are in their namespaces
// already. release is nil unless they came from a chart.
func (a *App) fromStored(r *request, objects []*resources.Object, release *chartstate.Release, secrets []redact.Value) setReader {
	return func(ctx context.Context, readState func() (*state.State, error)) (*desiredSet, error) {
		a.secrets.Add(secrets, objects)
		// A check for drift must still work on what an earlier release let through.
		if err := a.checkDeployable(r, objects); err != nil && !r.drift {
			return nil, err
		}
		set, err := a.newDesiredSet(ctx, objects, release, r, keepNamespace)
		if err == nil && release != nil {
			set.rendering, err = restoreRelease(ctx, release, readState)
		}
		if err != nil {
			return nil, err
		}
		set.Secrets = secrets
		return set, nil
	}
}

func keepNamespace(written, fallback string) (string, error) { return cmp.Or(written, fallback), nil }
