package app

import (
	"context"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanRestart plans one rollout of each Deployment, StatefulSet and DaemonSet.
func (a *App) PlanRestart(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, toRestart, options, planRestart)
}

func computeRestarts(ctx context.Context, sc *scope, objects []*resources.Object) []*clusterapply.Step {
	var steps []*clusterapply.Step
	for _, o := range objects {
		if kind := manifest.Kind(o); kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.DaemonSet {
			steps = append(steps, newStep(ctx, sc, diff.Restart(o, sc.request.now)))
		}
	}
	return steps
}
