package appset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/option"
)

// Export is the plan that hands one app on one cluster to Helm.
type Export struct {
	*app.Export
	Context string
}

// PlanExport plans to hand the chosen apps to Helm, which knows no order among them. It warns of those that do not exist.
func (s *Set) PlanExport(ctx context.Context) ([]Export, error) {
	apps, err := s.chosenApps(ctx)
	if err == nil {
		err = s.checkMembership(ctx, apps)
	}
	if err != nil {
		return nil, err
	}
	exports, errs := make([]Export, len(apps)), make([]error, len(apps))
	_ = cluster.Each(apps, func(i int, a *AppPlan) error {
		exports[i].Context = a.Context
		if exports[i].Export, errs[i] = a.planExport(ctx, a.prefixed(s.warn)); errors.Is(errs[i], app.ErrNotFound) {
			s.warn(a.cluster.named(errs[i]).Error())
			errs[i] = nil
		}
		return nil
	})
	if err := joinByApp(apps, errs); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(exports, func(x Export) bool { return x.Export == nil }), nil
}

func (a *AppPlan) planExport(ctx context.Context, warn func(string)) (*app.Export, error) {
	target, err := app.On(a.cluster.Conn, a.App, warn)
	if err != nil {
		return nil, err
	}
	if a.spec.Chart != nil {
		return target.PlanExport(ctx, a.spec.Chart, a.ownOptions(app.PlanOptions{}))
	}
	if _, err := target.Info(ctx); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("it has no chart, so Helm cannot take it. Leave it out with %s; to forget it and leave its objects running for any tool, use %s",
		option.SkipApps, option.Orphan)
}
