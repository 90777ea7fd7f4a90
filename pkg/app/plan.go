package app

import (
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard/forecast"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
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
	// Chart is the name and version of the chart to deploy, and PreviousChart those of the last one.
	Chart, PreviousChart string
	// Remarks tell of what no step shows.
	Remarks []string
	// Forecast says which pods will not start, or may not.
	Forecast []Obstacle
	// Edited means that NoteEdits has found an edit.
	Edited bool
	// Commit is the git commit of the input, if that is known.
	Commit history.Commit
	// Refusal says why Apply would refuse the plan, and how to consent.
	Refusal error

	*scope
	steps        []*clusterapply.Step
	dependencies []clusterapply.Dependency
	graph        *clusterapply.Graph
	// deployment is set for a deploy or a rollback.
	deployment *deployment
	// forecastInput is nil for a plan without a forecast. forecasted means that it has been judged.
	forecastInput *forecast.App
	forecasted    bool
	// helmRecords are set aside before the first object is written.
	helmRecords []*resources.Object
	// recheckReads, if set, is shared with the other plans that are checked again at the same point of a run.
	recheckReads *cluster.Batch
}

type purpose int

const (
	toDeploy purpose = iota
	toDelete
	toRestart
	toWait
	toTest
	toSetAside
)

// Order returns the graph in which the steps run: a label for each vertex and
// the vertices that wait for it. The first vertices are the steps; the others
// stand for groups of them.
func (p *Plan) Order() (labels []string, next [][]int) { return p.graph.Vertices() }

// orderAndMask makes a plan of steps.
func orderAndMask(sc *scope, steps []*clusterapply.Step, dependencies ...clusterapply.Dependency) (*Plan, error) {
	slices.SortStableFunc(steps, func(a, b *clusterapply.Step) int { return manifest.Compare(a.Object(), b.Object()) })
	graph, err := clusterapply.Order(steps, (*diff.Config)(sc.config), dependencies...)
	if err != nil {
		return nil, err
	}
	unmasked, masks := forecastInput(sc, steps), newOwnerMasks(sc)
	for _, step := range steps {
		masker, err := masks.of(step.Live)
		if err != nil {
			return nil, err
		}
		if !sc.request.ShowSecrets {
			masker.Change(step.Change)
		}
		// Sent may be written to a file, so it is masked even with ShowSecrets.
		step.Sent = masker.Object(step.Sent)
	}
	return &Plan{App: sc.app.ref, Mode: sc.mode, Steps: slices.Clone(steps), scope: sc, steps: steps, dependencies: dependencies, graph: graph, forecastInput: unmasked}, nil
}

// writes reports whether any step writes an object.
func (p *Plan) writes() bool {
	return slices.ContainsFunc(p.steps, func(step *clusterapply.Step) bool { return step.Requests() != nil || step.Op == diff.Delete })
}
