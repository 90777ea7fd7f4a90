package appset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/app"
)

// followRenames finds the apps that have left only by name. It marks each one's successor among the
// chosen apps, and returns those that have really left.
func followRenames(ctx context.Context, chosen, left []*AppPlan, options app.PlanOptions) (gone []*AppPlan, _ error) {
	for _, olds := range byCluster(left) {
		c := olds[0].cluster
		news := slices.DeleteFunc(slices.Clone(chosen), func(a *AppPlan) bool { return a.cluster.id != c.id || c.members.Has(a.id) })
		if len(news) == 0 {
			gone = append(gone, olds...)
			continue
		}
		// These apps warn of nothing, since their plans will.
		targets, plans := make([]*app.App, len(olds)+len(news)), map[*app.App]*AppPlan{}
		for i, a := range slices.Concat(olds, news) {
			target, err := app.On(a.cluster.Conn, a.App, nil)
			if err != nil {
				return nil, err
			}
			targets[i], plans[target] = target, a
		}
		added := make([]app.Addition, len(news))
		for i, a := range news {
			added[i] = app.Addition{App: targets[len(olds)+i], Input: a.spec.Input(nil)}
		}
		successions, err := app.FindSuccessors(ctx, targets[:len(olds)], added, options)
		if err != nil {
			return nil, c.named(err)
		}
		for i, old := range olds {
			old.succeeded = successions[i].HandsOver || successions[i].RenamedTo != nil
			if renamed := plans[successions[i].RenamedTo]; renamed != nil {
				renamed.renamedFrom = old.id
			} else {
				gone = append(gone, old)
			}
		}
	}
	return gone, nil
}

// byCluster groups apps by the cluster that their contexts lead to, and keeps their order.
func byCluster(apps []*AppPlan) (groups [][]*AppPlan) {
	index := map[string]int{}
	for _, a := range apps {
		if _, found := index[a.cluster.id]; !found {
			index[a.cluster.id], groups = len(groups), append(groups, nil)
		}
		groups[index[a.cluster.id]] = append(groups[index[a.cluster.id]], a)
	}
	return groups
}

// checkSameProject refuses a file that has none of the apps that its name stands for on a cluster. It is more
// likely another project's file than a rewrite, and would delete that project's apps.
func (s *Set) checkSameProject(left []*AppPlan, advice string) error {
	var errs []error
	for _, olds := range byCluster(left) {
		c := olds[0].cluster
		if len(c.All) == 0 || c.members.Intersection(s.namedOn(c)).Len() > 0 || slices.ContainsFunc(olds, func(a *AppPlan) bool { return a.succeeded }) {
			continue
		}
		ids := make([]string, len(olds))
		for i, a := range olds {
			ids[i] = a.id
		}
		errs = append(errs, fmt.Errorf("The file has none of the apps that the project %s has in its environment %s on %s: %s\n"+
			"If they are another file's, give this project a name of its own. %s", s.Name, s.Environment, c.Context, strings.Join(ids, ", "), advice))
	}
	return errors.Join(errs...)
}

// markMovedApp treats a cluster's only old app as succeeded, if the file has that name in another namespace.
func markMovedApp(chosen, left []*AppPlan) {
	for _, olds := range byCluster(left) {
		if old := olds[0]; len(olds) == 1 && slices.ContainsFunc(chosen, func(a *AppPlan) bool { return a.App.Name == old.App.Name }) {
			old.succeeded = true
		}
	}
}
