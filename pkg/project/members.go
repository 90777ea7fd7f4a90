package project

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/project/internal/file"
)

// leftApps returns the apps that the project deployed to the environment and that the file no longer names.
func (p *Project) leftApps(ctx context.Context) ([]*AppPlan, error) {
	records := make([][]*record.Record, len(p.Clusters))
	if err := cluster.Each(p.Clusters, func(i int, c *Cluster) (err error) {
		// Where several contexts lead to one cluster, the last of them deletes.
		if slices.ContainsFunc(p.Clusters[i+1:], func(later *Cluster) bool { return later.id == c.id }) {
			return nil
		}
		if records[i], err = p.members(ctx, c); err != nil {
			return fmt.Errorf("context %s: %w", c.Context, err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	var found []*AppPlan
	for i, c := range p.Clusters {
		named := p.namedOn(c)
		c.members = sets.New[string]()
		for _, r := range records[i] {
			c.members.Insert(idOf(refOfRecord(r)))
		}
		for _, r := range records[i] {
			if ref := refOfRecord(r); !named.Has(idOf(ref)) && !isCopy(r, records[i], named) && !p.listedLater(records, i, r) {
				named.Insert(idOf(ref))
				left := newAppPlan(c, ref, r.Membership.Needs)
				left.Removes, left.Left = true, true
				found = append(found, left)
			}
		}
	}
	return found, nil
}

func refOfRecord(r *record.Record) app.Ref {
	return app.Ref{Name: r.Name(), Namespace: r.Namespace(), StateNamespace: r.Namespace()}
}

// isCopy reports whether a killed rename has left a record beside that of a named app, whose deploy removes it.
func isCopy(r *record.Record, all []*record.Record, named sets.Set[string]) bool {
	_, _, renaming := r.OtherName()
	return renaming && slices.ContainsFunc(all, func(other *record.Record) bool {
		return other.Selector() == r.Selector() && named.Has(idOf(refOfRecord(other)))
	})
}

// listedLater reports whether a context after the i-th has found the same app, on what may be the same cluster.
func (p *Project) listedLater(records [][]*record.Record, i int, r *record.Record) bool {
	same := func(other *record.Record) bool {
		return other.Spec.LabelValue == r.Spec.LabelValue && other.Name() == r.Name()
	}
	for later := i + 1; later < len(records); later++ {
		if !p.Clusters[later].differsFrom(p.Clusters[i]) && slices.ContainsFunc(records[later], same) {
			return true
		}
	}
	return false
}

// namedOn returns the apps that the file may mean for a cluster. A context that
// was not chosen is never asked, so it counts as leading there, as does one without a UID.
func (p *Project) namedOn(on *Cluster) sets.Set[string] {
	var specs []file.App
	for _, c := range p.Clusters {
		if !c.differsFrom(on) {
			specs = append(specs, c.specs...)
		}
	}
	for _, c := range p.unchosen {
		specs = append(specs, c.Apps...)
	}
	named := sets.New[string]()
	for _, spec := range specs {
		named.Insert(spec.ID())
	}
	return named
}

// members lists the records with the project's labels.
func (p *Project) members(ctx context.Context, c *Cluster) ([]*record.Record, error) {
	selector := labels.Set{names.ProjectLabel: p.Name, names.EnvironmentLabel: p.Environment}.String()
	warn := func(err error) { p.warn(err.Error()) }
	records, err := record.List(ctx, c.client(), "", selector, warn)
	if !cluster.IsDenied(err) {
		return records, err
	}
	p.warn(fmt.Sprintf("you may not list ConfigMaps in all namespaces of context %s, so an app that left the file is found only in the namespaces of the others", c.Context))
	namespaces := sets.New[string]()
	for _, spec := range c.specs {
		namespaces.Insert(spec.StateNamespace())
	}
	for _, namespace := range sets.List(namespaces) {
		listed, err := record.List(ctx, c.client(), namespace, selector, warn)
		if err != nil && !cluster.IsDenied(err) {
			return nil, err
		}
		records = append(records, listed...)
	}
	return records, nil
}
