package app

import (
	"context"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanRestart plans one rollout of each Deployment, StatefulSet and DaemonSet.
func (a *App) PlanRestart(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, options, func(ctx context.Context, r *request, s *state, v *survey) (*Plan, error) {
		p := a.newPlan(toRestart, r, s, v, a.storedConfig(ctx, s))
		if err := v.run(ctx, s, nil, r.kapp.SearchAllKinds); err != nil {
			return nil, err
		}
		for _, gap := range v.gaps() {
			a.warn(gap)
		}
		for _, o := range p.deployed() {
			if kind := manifest.Kind(o); kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.DaemonSet {
				p.steps = append(p.steps, p.newStep(ctx, restart(o, r.now)))
			}
		}
		return p, nil
	})
}

func restart(live *resources.Object, now time.Time) *planning.Change {
	body, before := manifest.Stub(live), normalize.Content(live)
	after := before.Clone()
	for _, o := range []*resources.Object{body, after} {
		fields.Set(o.Object, planning.RestartPath, now.UTC().Format(time.RFC3339Nano))
	}
	change := planning.Compare(before, after)
	change.Live, change.Sent = live, body
	change.Write = &write.Requests{Body: body, Apply: true, Options: cluster.Write{Manager: names.RestartManager, Force: true, Warn: true}}
	if manifest.Map(live.Object, "spec")["paused"] == true || manifest.String(live.Object, "spec", "updateStrategy", "type") == "OnDelete" {
		change.Notes = []string{"it is paused or updates on delete, so its pods are not replaced yet"}
	}
	return change
}
