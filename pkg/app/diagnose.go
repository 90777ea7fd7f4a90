package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/resources"
)

// Finding is one reason why an object is not ready or not gone. It has the texts Object, Reason and Message,
// and the LogLines of a container that failed. They come from the cluster, and are not escaped.
type Finding = inspect.Finding

// diagnosedObjects is how many objects are diagnosed at most. When many fail, they mostly share a cause.
const diagnosedObjects = 10

// Unready returns the objects that a plan from [App.PlanStatus] has found not ready or missing.
func (p *Plan) Unready() []*resources.Object {
	var objects []*resources.Object
	for _, step := range p.Steps {
		if step.State.Status != string(readiness.OK) {
			objects = append(objects, cmp.Or(step.Live, step.Desired))
		}
	}
	return objects
}

// Diagnose says why the first ten of these objects of the plan are not ready or not gone, from their present state, their
// pods and their events. It masks the app's secret values, and skips what it cannot read.
func (p *Plan) Diagnose(ctx context.Context, objects ...*resources.Object) []Finding {
	objects = objects[:min(len(objects), diagnosedObjects)]
	findings := make([][]Finding, len(objects))
	_ = cluster.Each(objects, func(i int, o *resources.Object) error {
		findings[i] = inspect.Masked(inspect.Diagnose(ctx, p.app.client, o), p.app.Redact)
		return nil
	})
	return slices.Concat(findings...)
}
