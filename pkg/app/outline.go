package app

import (
	"context"
	"errors"
	"slices"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// Outline is what an app is recognised by, whatever its name. Nothing in it is masked.
type Outline struct {
	// Objects leave out the hooks.
	Objects []*resources.Object
	// InputErr says why an input could not be read or rendered. The outline is then empty.
	InputErr error

	// release is nil for an app without a chart.
	release *chartstate.Release
}

// SameChart reports whether both apps come from charts of one name.
func (o *Outline) SameChart(other *Outline) bool {
	return o.release != nil && other.release != nil && o.release.Chart.Name == other.release.Chart.Name
}

// SameValues reports whether both apps give the same values to the same chart, in whatever version.
func (o *Outline) SameValues(other *Outline) bool {
	return o.SameChart(other) && o.release.SameInput(&chartstate.Release{Chart: o.release.Chart, Values: other.release.Values})
}

// HasGeneratedValues reports whether the app's chart has made values that would be lost with the app.
func (o *Outline) HasGeneratedValues() bool { return o.release != nil && o.release.Essential() }

// Outline returns that of the app as it is deployed.
func (a *App) Outline(ctx context.Context) (*Outline, error) {
	sc, err := a.readExisting(ctx, PlanOptions{}, false)
	if err != nil {
		return nil, err
	}
	release, err := sc.state.LastRelease(ctx)
	if err != nil && !errors.Is(err, chartstate.ErrDenied) && !errors.Is(err, history.ErrDamaged) {
		return nil, err
	}
	objects := slices.DeleteFunc(sc.live.sorted(), func(o *resources.Object) bool { return !manifest.Deployed(o) })
	return &Outline{Objects: slices.DeleteFunc(objects, sc.request.isHook), release: release}, nil
}

// OutlineNew returns the outline that the input would give a new app, or nil if the app exists.
func (a *App) OutlineNew(ctx context.Context, in Input, options PlanOptions) (*Outline, error) {
	r, err := newRequest(options, planTime())
	if err != nil {
		return nil, err
	}
	s, err := a.readState(ctx, "", r.now)
	if err != nil || s.Exists {
		return nil, err
	}
	set, err := a.fromInput(ctx, r, in)(ctx, func() (*state.State, error) { return s, nil })
	if err != nil {
		return &Outline{InputErr: a.redactError(err)}, nil
	}
	return &Outline{Objects: slices.DeleteFunc(set.objects, r.isHook), release: set.Release}, nil
}
