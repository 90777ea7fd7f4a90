package appset

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
)

// CheckApps is Check, and also refuses a chosen app that belongs to another project or
// environment. It is for work other than a deploy or a delete, whose plans see to that.
func (s *Set) CheckApps(ctx context.Context) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	var apps []*AppPlan
	for _, c := range s.Clusters {
		apps = append(apps, c.appPlans(s.chosen(c))...)
	}
	return s.checkMembership(ctx, apps)
}

func (s *Set) checkMembership(ctx context.Context, apps []*AppPlan) error {
	errs := make([]error, len(apps))
	_ = cluster.Each(apps, func(i int, a *AppPlan) error {
		found, err := record.Find(ctx, a.cluster.client(), a.App.StateNamespace, a.App.Name)
		if errs[i] = err; found.Record != nil {
			errs[i] = found.Record.Membership.Check(record.Membership(*s.membership(a)), nil)
		}
		return nil
	})
	return joinByApp(apps, errs)
}
