package app

import (
	"cmp"
	"context"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/resources"
)

// Finding is one reason why an object is not ready or not gone. It has the texts Object, Reason and Message,
// and the LogLines of a container that failed. They come from the cluster, and are not escaped.
type Finding = inspect.Finding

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

// Diagnose says why an object of the plan is not ready or not gone, from its present state, its pods and their
// events. It masks the app's secret values, and skips what it cannot read.
func (p *Plan) Diagnose(ctx context.Context, o *resources.Object) []Finding {
	return inspect.Masked(inspect.Diagnose(ctx, p.app.client, o), p.app.Redact)
}
