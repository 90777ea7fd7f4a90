package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// rendering is what a source made. It is zero for plain files.
type rendering struct {
	source.Rendered
	// previous is the release that the app has stored, where a chart was rendered.
	previous *chartstate.Release
	// lookups are what the chart was told of other objects than its own, if other plans come before it.
	lookups []lookupAnswer
	// listHelmRecords, if set, waits for a list that began with the render.
	listHelmRecords func() ([]*resources.Object, error)
}

// chartSource is chart.Source, which this package must not link.
type chartSource interface{ Preload(context.Context) }

// render runs a source for the app.
func (a *App) render(ctx context.Context, r *request, from source.Source, readState func() (*state.State, error)) (rendering, error) {
	chart, isChart := from.(chartSource)
	if isChart {
		go chart.Preload(ctx)
	}
	s, err := readState()
	if err != nil {
		return rendering{}, err
	}
	revision, err := s.NextRevision(ctx)
	if err != nil {
		return rendering{}, err
	}
	last := sync.OnceValues(func() (*chartstate.Release, error) { return s.LastRelease(ctx) })
	if isChart {
		go last() //nolint:errcheck // the source gets the error
	}
	listHelmRecords := sync.OnceValues(func() ([]*resources.Object, error) { return helm.ListVisible(ctx, a.client, a.helmRelease(s)) })
	listAhead := func() {
		if s.Record.Stored() || !s.Exists && r.ReleaseName == "" {
			go listHelmRecords() //nolint:errcheck // the plan gets the error
		}
	}
	if isChart {
		listAhead()
	}
	lookups := &lookupLog{request: r, answers: map[cluster.Ref]string{}}
	name := cmp.Or(r.ReleaseName, a.releaseName(s, last))
	rendered, err := from.Render(ctx, source.Target{App: name, Namespace: a.ref.Namespace, Warn: a.warn, Deploy: chartstate.Deploy{
		Cluster: a.client, Foresee: lookups.foresee, AsUnderHelm: a.asUnderHelm(ctx, r, s, name, last), AlwaysRender: r.DryRunAll,
		Revision: revision, Install: s.Record.Installing, Retry: s.Record.Stored() && !s.Record.Spec.LastChange.Succeeded(), Last: last,
		Deployed: sync.OnceValues(func() ([]*resources.Object, error) { return a.deployedManifests(ctx, s) }),
	}})
	if err != nil {
		return rendering{}, err
	}
	result := rendering{Rendered: *rendered, lookups: lookups.ofOthers(rendered.Objects, a.ref.Namespace), listHelmRecords: listHelmRecords}
	if rendered.Release != nil {
		listAhead()                 // a chart within another source shows only now
		result.previous, _ = last() // the source has judged the error
	}
	return result, nil
}

// deployedManifests returns those of the last successful revision. A damaged one must not stop the deploy that replaces it.
func (a *App) deployedManifests(ctx context.Context, s *state.State) ([]*resources.Object, error) {
	revision, err := s.LastRevision(ctx, state.Succeeded)
	if errors.Is(err, history.ErrDamaged) {
		a.warn(fmt.Sprintf("a missing Secret may get other random values than it had: %v", err))
		return nil, nil
	} else if revision == nil {
		return nil, err
	}
	return revision.Objects, nil
}

// restoreRelease prepares a stored release for being the app's again.
func restoreRelease(ctx context.Context, release *chartstate.Release, readState func() (*state.State, error)) (rendering, error) {
	s, err := readState()
	if err != nil {
		return rendering{}, err
	}
	previous, err := s.LastRelease(ctx)
	if err != nil && !errors.Is(err, history.ErrDamaged) && !errors.Is(err, chartstate.ErrDenied) {
		return rendering{}, err
	}
	return rendering{Rendered: source.Rendered{Release: release.After(previous)}, previous: previous}, nil
}

// chartOf returns the name and version of a release's chart, or nothing for nil.
func chartOf(release *chartstate.Release) string {
	if release == nil {
		return ""
	}
	return release.Chart.String()
}

// releaseIsStored reports whether a deploy can do without storing its release.
func (p *Plan) releaseIsStored() bool {
	set := p.deployment.set
	return set.Release == nil || set.Release.Same(set.previous) || !set.Release.Essential() && (p.state.StoreDenied || p.state.Record.Stateless)
}

// checkReleaseFits refuses, before any write, a deploy whose random values could not be stored.
func (p *Plan) checkReleaseFits(ctx context.Context) error {
	if p.purpose != toDeploy || p.releaseIsStored() || !p.deployment.set.Release.Essential() || p.CreatesStateNamespace() {
		return nil
	}
	store := history.NewStore(p.app.stateOf(p.App).PlanningConnection(p.state), p.state.Record.Namespace(), p.state.Record.Name())
	if err := store.CheckRelease(ctx, p.deployment.revision.Release, p.deployment.set.previous != nil); !errors.Is(err, cluster.ErrRoomCanBeMade) {
		return explainUnstored(err)
	}
	return nil
}

// saveRelease stores the release before the first object is written, so that no crash loses a password.
func (d *deployRun) saveRelease(ctx context.Context) error {
	set := d.plan.deployment.set
	if set.Release == nil || set.Release.Same(set.previous) {
		return nil
	}
	err := d.books.SaveRelease(ctx, d.plan.deployment.revision.Release, set.Release.Essential(), set.previous != nil)
	if set.Release.Essential() {
		return explainUnstored(err)
	}
	return err
}

func explainUnstored(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the chart's random values and times cannot be stored, so the next deploy would change them: %w", err)
}
