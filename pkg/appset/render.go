package appset

import (
	"cmp"
	"context"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// Rendered is the manifests of one app on one cluster.
type Rendered struct {
	Context string
	App     app.Ref
	Objects []*resources.Object
}

// Render returns the manifests that a deploy would use, masked unless options.ShowSecrets
// is set. A project without a kubeconfig renders them as for new apps, and asks no cluster.
func (s *Set) Render(ctx context.Context, options app.PlanOptions) ([]Rendered, error) {
	var apps []*AppPlan
	for _, c := range s.Clusters {
		c.id, apps = c.Context, append(apps, c.appPlans(s.chosen(c))...)
	}
	if len(apps) > 0 && apps[0].cluster.Conn != nil {
		if err := s.CheckApps(ctx); err != nil {
			return nil, err
		}
		left, err := s.leftApps(ctx)
		if err != nil {
			return nil, err
		}
		// A render discards nothing, so an unclear rename need not stop it.
		if _, err := followRenames(ctx, apps, left, app.PlanOptions{AllowDataLoss: true}); err != nil {
			return nil, err
		}
	}
	graph, err := orderOf(apps)
	if err != nil {
		return nil, err
	}
	rendered, errs := make([]Rendered, len(apps)), make([]error, len(apps))
	graph.Run(ctx, func(i int) error {
		var earlier []*resources.Object
		for _, j := range graph.Before(i) {
			earlier = append(earlier, rendered[j].Objects...)
		}
		a := apps[i]
		rendered[i] = Rendered{Context: a.Context, App: a.App}
		rendered[i].Objects, errs[i] = a.render(ctx, a.spec.Input(earlier), options, a.prefixed(s.warn))
		return nil
	})
	return rendered, cmp.Or(context.Cause(ctx), joinByApp(apps, errs))
}

func (a *AppPlan) render(ctx context.Context, input app.Input, options app.PlanOptions, warn func(string)) ([]*resources.Object, error) {
	options.ReleaseName = a.ownOptions(options).ReleaseName
	if a.cluster.Conn == nil {
		return app.RenderOffline(ctx, a.App, input, options, warn)
	}
	target, err := app.On(a.cluster.Conn, a.App, warn)
	if err != nil {
		return nil, err
	}
	options.RenamedFrom = a.renamedFrom
	return target.Render(ctx, input, options)
}
