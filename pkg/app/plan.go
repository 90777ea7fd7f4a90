package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/applying"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/mask"
	"github.com/deployer/deployer/internal/order"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Plan is what an apply would do.
type Plan struct {
	App  Ref
	Mode diff.Mode
	// Steps have something to write or to wait for. They are sorted by namespace,
	// name and kind. They are for review: Apply refuses a list that was edited.
	Steps []*clusterapply.Step
	// Unchanged counts the objects that need neither.
	Unchanged int
	// Partial means that a filter or a patch leaves some of the app alone.
	Partial bool
	// Refusal says why Apply would refuse the plan, and how to consent.
	Refusal error

	app     *App
	purpose purpose
	steps   []*applying.Step
	request *request
	state   *state
	survey  *survey
	config  *config.Config
	factory *planning.Factory
	graph   *order.Graph
	// deployment is set for a deploy or a rollback.
	deployment *deployment
	// again makes the plan anew from a later state.
	again func(context.Context, *state) (*Plan, error)
	// exact forbids any change to what was reviewed.
	exact bool
}

type purpose int

const (
	toDeploy purpose = iota
	toDelete
	toRestart
	toRename
	toWait
)

// Order returns the graph in which the steps run: a label for each vertex and
// the vertices that wait for it. The first vertices are the steps; the others
// stand for groups of them.
func (p *Plan) Order() (labels []string, next [][]int) { return p.graph.Labels, p.graph.Next }

// Plan works out how to make the app consist of the input.
func (a *App) Plan(ctx context.Context, in Input, options PlanOptions) (*Plan, error) {
	r, err := newRequest(options)
	if err != nil {
		return nil, err
	}
	return a.planDeploy(ctx, r, func() (*desiredSet, error) {
		objects, loadErr := in.load(ctx, r.lenient(a.warn))
		if loadErr != nil && len(objects) == 0 {
			return nil, loadErr
		}
		set, err := a.newDesiredSet(ctx, objects, r, r.kapp)
		if err != nil {
			return nil, errors.Join(loadErr, err)
		}
		set.mistakes = append([]error{loadErr}, set.mistakes...)
		return set, nil
	})
}

// planDeploy reads the input, the cluster's kinds and the app's state all at once.
func (a *App) planDeploy(ctx context.Context, r *request, input func() (*desiredSet, error)) (*Plan, error) {
	var s *state
	var v *survey
	stateRead := make(chan error, 1)
	go a.client.Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
	go func() {
		var err error
		if s, err = a.readState(ctx, r.kapp.PrevApp, r.now); err == nil {
			v, err = a.newSurvey(ctx, s, r)
		}
		stateRead <- err
	}()
	set, err := input()
	if err != nil {
		return nil, err
	}
	if err := <-stateRead; err != nil {
		return nil, cmp.Or(errors.Join(set.mistakes...), err)
	}
	for attempt := 0; ; attempt++ {
		plan, err := a.planSet(ctx, r, set, s, v)
		if err == nil || attempt == 5 {
			return plan, err
		}
		// Planning takes no lock, so another deploy may have pulled the ground away.
		later, laterErr := a.readState(ctx, r.kapp.PrevApp, r.now)
		if laterErr != nil || later.sameAs(s) && !later.locked {
			return nil, err
		}
		s, v = later, nil
	}
}

func (a *App) newPlan(purpose purpose, r *request, s *state, v *survey, cfg *config.Config) *Plan {
	mode := diff.Mode(cmp.Or(s.Record.Mode, string(diff.LastApplied)))
	return &Plan{App: a.ref, Mode: mode, app: a, purpose: purpose, request: r, state: s, survey: v, config: cfg}
}

func (p *Plan) judge() readiness.Judge {
	return readiness.Judge{Config: p.config, KappRules: p.request.kapp.Readiness, IgnoreFailingAPIServices: p.request.kapp.IgnoreFailingAPIServices}
}

func (p *Plan) stateOf(ctx context.Context, live *resources.Object) clusterapply.State {
	return applying.ShowState(p.judge().Assess(ctx, p.app.client, live, time.Now()))
}

// newStep gives a change its wait.
func (p *Plan) newStep(ctx context.Context, change *planning.Change) *applying.Step {
	step := applying.NewStep(change, "")
	if change.Live != nil {
		step.State = p.stateOf(ctx, change.Live)
	}
	o := change.Object()
	switch {
	case p.request.NoWait, manifest.HasAnnotation(o, names.DisableWait), change.Strategy == diff.Orphan:
	case change.Op == diff.Delete:
		step.Wait = clusterapply.Deletion
	case change.Op != diff.Noop:
		step.Wait = clusterapply.Reconcile
	case change.Live != nil && step.State.Status != string(readiness.OK) && !manifest.HasAnnotation(o, names.Noop):
		step.Wait = clusterapply.Reconcile
	}
	return step
}

// finish sorts, orders and masks the steps.
func (p *Plan) finish() (_ *Plan, err error) {
	slices.SortStableFunc(p.steps, func(a, b *applying.Step) int { return manifest.Compare(a.Object(), b.Object()) })
	if p.graph, err = applying.Order(p.steps, p.config); err != nil {
		return nil, err
	}
	masker := mask.New(p.config)
	for _, step := range p.steps {
		step.Planned.Mask(masker, p.request.ShowSecrets)
	}
	p.Steps = applying.Shown(p.steps)
	// Conflicts are reported with their values, so this has to follow the masking.
	p.Refusal = errors.Join(conflictRefusal(p.steps), p.Refusal)
	return p, nil
}

// writes reports whether any step writes an object.
func (p *Plan) writes() bool {
	return slices.ContainsFunc(p.steps, func(step *applying.Step) bool { return step.Planned.Write != nil || step.Op == diff.Delete })
}

func (p *Plan) passesDiffFilter(change *planning.Change) bool {
	op := string(change.Op)
	if change.Op == diff.Noop && change.Desired != nil && !manifest.HasAnnotation(change.Desired, names.Noop) {
		op = "keep"
	}
	return p.request.diffFilter.Matches(op, change.Desired, change.Live)
}
