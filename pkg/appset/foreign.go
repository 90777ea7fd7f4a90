package appset

import (
	"errors"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// checkSameProject refuses a file that has none of the apps that its name stands for on a cluster. It is more
// likely another project's file than a rewrite, and would delete that project's apps.
func (s *Set) checkSameProject(left []*AppPlan, advice string, way option.Name) error {
	var errs []error
	for _, olds := range byCluster(left) {
		c := olds[0].cluster
		if len(c.All) == 0 || c.members.Intersection(s.namedOn(c)).Len() > 0 || slices.ContainsFunc(olds, func(a *AppPlan) bool { return a.succeeded }) {
			continue
		}
		ids := lists.Map(olds, func(a *AppPlan) string { return a.id })
		errs = append(errs, refusal.Errorf(refusal.EmptyInput, "The file has none of the apps that the project %s has in its environment %s on %s: %s\n"+
			"If they are another file's, give this project a name of its own. "+advice, s.Name, s.Environment, c.Context, strings.Join(ids, ", "), way))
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
