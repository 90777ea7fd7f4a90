package project

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
)

// CheckApps is Check, and also refuses a chosen app that belongs to another project or
// environment. It is for work other than a deploy or a delete, whose plans see to that.
func (p *Project) CheckApps(ctx context.Context) error {
	if err := p.Check(ctx); err != nil {
		return err
	}
	var apps []*AppPlan
	for _, c := range p.Clusters {
		apps = append(apps, c.appPlans(c.chosen)...)
	}
	return p.checkMembership(ctx, apps)
}

func (p *Project) checkMembership(ctx context.Context, apps []*AppPlan) error {
	errs := make([]error, len(apps))
	_ = cluster.Each(apps, func(i int, a *AppPlan) error {
		found, err := record.Find(ctx, a.cluster.client(), a.App.StateNamespace, a.App.Name)
		if errs[i] = err; found.Record != nil {
			errs[i] = found.Record.Membership.Check(record.Membership(*p.membership(a)), nil)
		}
		return nil
	})
	return joinByApp(apps, errs)
}
