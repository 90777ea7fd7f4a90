package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/kapp"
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
	if in.Source == nil {
		return a.planFrom(ctx, r, a.fromFiles(r, in))
	}
	return a.planFrom(ctx, r, a.fromSource(ctx, r, in))
}

// loaded is the files and the given objects of an input.
type loaded struct {
	objects []*resources.Object
	// secrets are the values that were decrypted.
	secrets []redact.Value
	// err may come with the objects that were in order.
	err error
}

// load reads the files and copies the given objects.
func (a *App) load(ctx context.Context, r *request, in Input) loaded {
	read, err := source.Files{Paths: in.Paths, Stdin: in.Stdin, Tolerate: r.tolerate(a.warn)}.Render(ctx, source.Target{})
	if r.lenient {
		err = kapp.GroupValidation(err)
	}
	// In Helm, -f names a values file.
	if _, isChart := in.Source.(chartSource); isChart && err != nil && len(read.Objects) == 0 {
		err = errors.Join(err, fmt.Errorf("%s adds manifests; give a chart's values with %s", option.Paths, option.ValuesFiles))
	}
	files := loaded{append(read.Objects, cloneAll(in.Objects)...), read.Secrets, err}
	a.secrets.Add(files.secrets, files.objects)
	return files
}

func cloneAll(objects []*resources.Object) []*resources.Object {
	clones := make([]*resources.Object, len(objects))
	for i, o := range objects {
		clones[i] = o.Clone()
	}
	return clones
}

// fromFiles loads files and takes the given objects.
func (a *App) fromFiles(r *request, in Input) setReader {
	return func(ctx context.Context, _ func() (*state.State, error)) (*desiredSet, error) {
		files := a.load(ctx, r, in)
		if files.err != nil && len(files.objects) == 0 {
			return nil, files.err
		}
		return a.setOf(ctx, r, in, files, rendering{})
	}
}

// fromSource renders the source, and adds the files and the given objects.
func (a *App) fromSource(ctx context.Context, r *request, in Input) setReader {
	load := sync.OnceValue(func() loaded { return a.load(ctx, r, in) })
	var read setReader
	read = func(ctx context.Context, readState func() (*state.State, error)) (*desiredSet, error) {
		files := load()
		if files.err != nil && len(files.objects) == 0 {
			return nil, files.err
		}
		rendered, err := a.render(ctx, r, in.Source, readState)
		if err != nil {
			return nil, errors.Join(files.err, err)
		}
		helm.KeepCRDs(rendered.Rendered)
		a.secrets.Add(rendered.Secrets, rendered.Objects)
		set, err := a.setOf(ctx, r, in, loaded{objects: cloneAll(files.objects), secrets: files.secrets, err: files.err}, rendered)
		if err == nil {
			set.reread = read
		}
		return set, err
	}
	return read
}

// setOf makes the desired set of what was rendered and loaded, and changes those objects.
func (a *App) setOf(ctx context.Context, r *request, in Input, files loaded, rendered rendering) (*desiredSet, error) {
	objects := slices.Concat(rendered.Objects, files.objects)
	if err := a.checkDeployable(r, objects); err != nil {
		return nil, errors.Join(files.err, err)
	}
	set, err := a.newDesiredSet(ctx, objects, r, r.mapNamespace)
	if err != nil {
		return nil, errors.Join(files.err, err)
	}
	rendered.Secrets = slices.Concat(rendered.Secrets, files.secrets)
	set.mistakes, set.rendering = errors.Join(files.err, set.mistakes), rendered
	set.commit = a.findCommit(ctx, slices.Concat(rendered.Paths, in.Paths))
	return set, nil
}

// checkDeployable refuses manifests that have a mask or ciphertext in place of a value.
func (a *App) checkDeployable(r *request, objects []*resources.Object) error {
	var errs []error
	for _, o := range objects {
		errs = append(errs, redact.CheckObject(o))
	}
	err := errors.Join(errs...)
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
		set, err := a.newDesiredSet(ctx, objects, r, keepNamespace)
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
