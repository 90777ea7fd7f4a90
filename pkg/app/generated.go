package app

import (
	"context"

	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// readGenerated gathers what the guard of a chart's generated values needs. A rollback
// and a drift check only bring back what ran before, and the release keeps what they drop.
func readGenerated(ctx context.Context, sc *scope, steps []*clusterapply.Step, prunedLater []resources.Key) (g guard.Generated, err error) {
	if r := sc.request; r.rollsBack() || r.drift || r.lenient || r.AllowSecretChanges {
		return g, nil
	}
	var later []*clusterapply.Step
	for _, key := range prunedLater {
		later = append(later, &clusterapply.Step{Change: deleteChange(sc, sc.live.objects[key])})
	}
	return helm.Generated{
		App: sc.app.ref.Name, Client: sc.app.client, State: sc.state, Release: sc.release, Live: sc.live.objects, Place: sc.placeRendered,
	}.Read(ctx, steps, later)
}

// placeRendered returns the key that a rendered object has in the plan.
func (sc *scope) placeRendered(key resources.Key) resources.Key {
	if kind, served := sc.live.kinds.Closest(key.GroupKind().WithVersion("")); served && !kind.Namespaced {
		key.Namespace = ""
	} else if mapped, err := sc.request.mapNamespace(key.Namespace, key.Namespace); err == nil {
		key.Namespace = mapped
	}
	return key
}
