package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// rendering is what a source made. It is zero for plain files.
type rendering struct {
	source.Rendered
	// previous is the release that the app has stored, where a chart was rendered.
	previous *source.Release
	// lookups are what the chart was told of other objects than its own, if other plans come before it.
	lookups []lookupAnswer
}

// render runs a source for the app.
func (a *App) render(ctx context.Context, r *request, from source.Source, state func() (*state, error)) (rendering, error) {
	chart, isChart := from.(source.ChartSource)
	if isChart {
		go chart.Preload(ctx)
	}
	s, err := state()
	if err != nil {
		return rendering{}, err
	}
	revision, err := s.nextRevision(ctx)
	if err != nil {
		return rendering{}, err
	}
	last := sync.OnceValues(func() (*source.Release, error) { return s.lastRelease(ctx) })
	if isChart {
		go last() //nolint:errcheck // the source gets the error
	}
	lookups := &lookupLog{request: r, answers: map[cluster.Ref]string{}}
	rendered, err := from.Render(ctx, source.Target{
		App: a.releaseName(s, last), Foresee: lookups.foresee, Namespace: a.ref.Namespace, Cluster: a.client, Warn: a.warn, AlwaysRender: r.DryRunAll,
		Revision: revision, Install: s.Record.Installing, Retry: s.Record.Stored() && !s.Record.Spec.LastChange.Succeeded(), Last: last,
		Deployed: sync.OnceValues(func() ([]*resources.Object, error) { return a.deployedManifests(ctx, s) }),
	})
	if err != nil {
		return rendering{}, err
	}
	result := rendering{Rendered: *rendered, lookups: lookups.ofOthers(rendered.Objects, a.ref.Namespace)}
	if rendered.Release != nil {
		result.previous, _ = last() // the source has judged the error
	}
	return result, nil
}

// deployedManifests returns those of the last successful revision. A damaged one must not stop the deploy that replaces it.
func (a *App) deployedManifests(ctx context.Context, s *state) ([]*resources.Object, error) {
	revision, err := s.lastRevision(ctx, succeeded)
	if errors.Is(err, history.ErrDamaged) {
		a.warn(fmt.Sprintf("a missing Secret may get other random values than it had: %v", err))
		return nil, nil
	} else if revision == nil {
		return nil, err
	}
	return revision.Objects, nil
}

// restoreRelease prepares a stored release for being the app's again.
func restoreRelease(ctx context.Context, release *source.Release, state func() (*state, error)) (rendering, error) {
	s, err := state()
	if err != nil {
		return rendering{}, err
	}
	previous, err := s.lastRelease(ctx)
	if err != nil && !errors.Is(err, history.ErrDamaged) && !errors.Is(err, source.ErrDenied) {
		return rendering{}, err
	}
	return rendering{Rendered: source.Rendered{Release: release.After(previous)}, previous: previous}, nil
}

// nextRevision returns the number of the revision that a deploy would store.
func (s *state) nextRevision(ctx context.Context) (int, error) {
	// The digests know the newest revision, unless they are lost or its deploy was cut short.
	if !s.exists || s.store == nil || s.storeDenied || s.storeOrphaned || s.digests.Content != "" && s.Record.Spec.LastChange.Succeeded() {
		return s.digests.Revision + 1, nil
	}
	revisions, err := s.store.List(ctx)
	if len(revisions) == 0 {
		return s.digests.Revision + 1, err
	}
	return max(revisions[len(revisions)-1].Number, s.digests.Revision) + 1, nil
}

// lastRelease returns how the app's chart was last rendered, or nil if it never had one.
func (s *state) lastRelease(ctx context.Context) (*source.Release, error) {
	switch {
	case s.storeDenied:
		return nil, fmt.Errorf("%w in namespace %s", source.ErrDenied, s.Record.Namespace())
	case !s.exists || s.store == nil || s.storeOrphaned:
		return nil, nil
	}
	stored, err := s.store.Release(ctx)
	if stored == nil && (err == nil || errors.Is(err, history.ErrDamaged)) {
		// Each revision has a copy.
		revision, revisionErr := s.lastRevision(ctx, func(r history.Revision) bool { return r.Chart != "" })
		if revision != nil {
			stored, err = revision.Release, nil
		}
		err = errors.Join(err, revisionErr)
	}
	if cluster.IsDenied(err) {
		return nil, fmt.Errorf("%w in namespace %s", source.ErrDenied, s.Record.Namespace())
	} else if err != nil {
		return nil, fmt.Errorf("reading the chart's recorded values: %w", err)
	}
	return decodeRelease(stored)
}

// decodeRelease returns nil for nothing.
func decodeRelease(stored json.RawMessage) (*source.Release, error) {
	release, err := source.DecodeRelease(stored)
	if err != nil {
		return nil, fmt.Errorf("the chart's recorded values are %w", history.ErrDamaged)
	}
	return release, nil
}

// chartOf returns the name and version of a release's chart, or nothing for nil.
func chartOf(release *source.Release) string {
	if release == nil {
		return ""
	}
	return release.Chart.String()
}

// releaseIsStored reports whether a deploy can do without storing its release.
func (p *Plan) releaseIsStored() bool {
	set := p.deployment.set
	return set.Release == nil || set.Release.Same(set.previous) || !set.Release.Essential() && (p.state.storeDenied || p.state.Record.Stateless)
}

// checkReleaseFits refuses, before any write, a deploy whose random values could not be stored.
func (p *Plan) checkReleaseFits(ctx context.Context) error {
	if p.purpose != toDeploy || p.releaseIsStored() || !p.deployment.set.Release.Essential() {
		return nil
	}
	store := history.NewStore(p.app.planningConnection(p.state), p.state.Record.Namespace(), p.state.Record.Name())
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
	save := func(secrets *history.Store) error {
		return secrets.SaveRelease(ctx, d.plan.deployment.revision.Release, set.previous != nil)
	}
	if set.Release.Essential() {
		return explainUnstored(save(d.books.store(highPriority)))
	}
	return d.withStore(func(*history.Store) error { return d.skipIfRefused(noRelease, save(d.books.store(historyPriority))) })
}

func explainUnstored(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the chart's random values and times cannot be stored, so the next deploy would change them: %w", err)
}
