package appset

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
)

// Instance is an instance of an environment, on one cluster.
type Instance struct {
	Name, Context string
	Apps          []app.Ref
}

// Instances returns all instances of the set's environment that have an app, sorted by name.
func (s *Set) Instances(ctx context.Context) ([]Instance, error) {
	if err := s.Check(ctx); err != nil {
		return nil, err
	}
	selector := labels.Set{names.ProjectLabel: s.Name, names.EnvironmentLabel: s.Environment}.String() + "," + names.InstanceLabel
	found := make([][]Instance, len(s.Clusters))
	err := cluster.Each(s.Clusters, func(i int, c *Cluster) error {
		records, err := record.List(ctx, c.client(), "", selector, func(err error) { s.warn(err.Error()) })
		if err != nil {
			return c.named(err)
		}
		for _, same := range lists.GroupBy(records, func(r *record.Record) string { return r.Membership.Instance }) {
			found[i] = append(found[i], Instance{same[0].Membership.Instance, c.Context, lists.Map(same, refOfRecord)})
		}
		return nil
	})
	instances := slices.Concat(found...)
	slices.SortStableFunc(instances, func(a, b Instance) int { return cmp.Compare(a.Name, b.Name) })
	return instances, err
}
