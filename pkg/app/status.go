package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/applying"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanStatus returns a step with the State of each deployed object, and of
// each object of the last revision that is missing. Applying it only waits.
func (a *App) PlanStatus(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, options, func(ctx context.Context, r *request, s *state, v *survey) (*Plan, error) {
		cfg, manifests := a.storedSet(ctx, s)
		if err := v.run(ctx, s, nil, r.kapp.SearchAllKinds); err != nil {
			return nil, err
		}
		if err := manifest.ErrorList("The app's status is unknown", v.gaps()); err != nil {
			return nil, err
		}
		if s.blind {
			a.warn("you may not read the app's revisions, so its wait rules are not followed and missing objects go unnoticed")
		}
		if last := s.Record.Spec.LastChange.Successful; last != nil && !*last {
			a.warn("the last change of the app failed")
		}
		p := a.newPlan(toWait, r, s, v, cfg)
		for _, o := range p.deployed() {
			step := p.newStep(ctx, planning.Plain(diff.Change{Op: diff.Noop, Live: o}))
			if manifest.HasAnnotation(o, names.DisableWait) {
				step.State = clusterapply.State{Status: string(readiness.OK), Message: "Not awaited"}
			}
			p.steps = append(p.steps, step)
		}
		for _, o := range manifests {
			if v.live[o.Key()] == nil && p.lasts(o) && r.filter.Matches(o, r.now) {
				step := applying.NewStep(planning.Plain(diff.Change{Op: diff.Noop, Desired: o}), clusterapply.Reconcile)
				step.State = clusterapply.State{Status: string(readiness.Failed), Message: "Missing from the cluster"}
				p.steps = append(p.steps, step)
			}
		}
		return p, nil
	})
}

// deployed returns the live objects that a deploy wrote and the filter passes.
func (p *Plan) deployed() []*resources.Object {
	return slices.DeleteFunc(p.survey.sorted(), func(o *resources.Object) bool {
		return !manifest.Deployed(o) || p.isHook(o) || !p.request.filter.Matches(o, p.request.now)
	})
}

// lasts reports whether a manifest stays in the cluster under its own name and the app's label.
func (p *Plan) lasts(o *resources.Object) bool {
	return !manifest.Unowned(o) && !p.isHook(o) && !manifest.HasAnnotation(o, names.Versioned) && !manifest.Expires(o)
}

// storedSet returns the Config and manifests of the last revision, where there is one to read.
func (a *App) storedSet(ctx context.Context, s *state) (*config.Config, []*resources.Object) {
	revision, err := s.lastRevision(ctx, anyRevision)
	if err == nil && revision != nil {
		var cfg *config.Config
		if cfg, revision.Objects, err = config.Extract(revision.Objects, func(error) {}); err == nil {
			return cfg, revision.Objects
		}
	}
	if err != nil {
		a.warn.err(err)
	}
	return config.Default(), nil
}

func (a *App) storedConfig(ctx context.Context, s *state) *config.Config {
	cfg, _ := a.storedSet(ctx, s)
	return cfg
}
