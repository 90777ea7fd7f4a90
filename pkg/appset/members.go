package appset

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
)

// leftApps returns the apps that the project deployed to the environment and that the file no longer names.
func (s *Set) leftApps(ctx context.Context) ([]*AppPlan, error) {
	records := make([][]*record.Record, len(s.Clusters))
	if err := cluster.Each(s.Clusters, func(i int, c *Cluster) (err error) {
		// Where several contexts lead to one cluster, the last of them deletes.
		if slices.ContainsFunc(s.Clusters[i+1:], func(later *Cluster) bool { return later.id == c.id }) {
			return nil
		}
		if records[i], err = s.members(ctx, c); err != nil {
			return c.named(err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	var found []*AppPlan
	for i, c := range s.Clusters {
		named := s.namedOn(c)
		c.members = sets.New(lists.Map(records[i], func(r *record.Record) string { return idOf(refOfRecord(r)) })...)
		for _, r := range records[i] {
			if ref := refOfRecord(r); !named.Has(idOf(ref)) && !isCopy(r, records[i], named) && !s.listedLater(records, i, r) {
				named.Insert(idOf(ref))
				found = append(found, leftAppPlan(c, ref, r.Membership.Needs))
			}
		}
	}
	return found, nil
}

func leftAppPlan(c *Cluster, ref app.Ref, needs []string) *AppPlan {
	a := newAppPlan(c, ref, needs)
	a.Removes, a.Left = true, true
	return a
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
func (s *Set) listedLater(records [][]*record.Record, i int, r *record.Record) bool {
	same := func(other *record.Record) bool {
		return other.Spec.LabelValue == r.Spec.LabelValue && other.Name() == r.Name()
	}
	for later := i + 1; later < len(records); later++ {
		if !s.Clusters[later].differsFrom(s.Clusters[i]) && slices.ContainsFunc(records[later], same) {
			return true
		}
	}
	return false
}

// namedOn returns the apps that the file may mean for a cluster. A context that
// was not chosen is never asked, so it counts as leading there, as does one without a UID.
func (s *Set) namedOn(on *Cluster) sets.Set[string] {
	named := sets.New(s.Elsewhere...)
	for _, c := range s.Clusters {
		for _, a := range c.All {
			if !c.differsFrom(on) {
				named.Insert(idOf(a.Ref))
			}
		}
	}
	return named
}

// members lists the records with the project's labels.
func (s *Set) members(ctx context.Context, c *Cluster) ([]*record.Record, error) {
	selector := s.place().Selector()
	warn := func(err error) { s.warn(err.Error()) }
	records, err := record.List(ctx, c.client(), "", selector, warn)
	if !cluster.IsDenied(err) {
		return records, err
	}
	s.warn(fmt.Sprintf("you may not list ConfigMaps in all namespaces of context %s, so an app that left the file is found only in the namespaces of the others", c.Context))
	namespaces := sets.New(lists.Map(c.All, func(spec *App) string { return stateNamespace(spec.Ref) })...)
	for _, namespace := range sets.List(namespaces) {
		listed, err := record.List(ctx, c.client(), namespace, selector, warn)
		if err != nil && !cluster.IsDenied(err) {
			return nil, err
		}
		records = append(records, listed...)
	}
	return records, nil
}
