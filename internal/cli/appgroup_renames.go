package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/app"
	conn "github.com/deployer/deployer/pkg/connection"
)

// followRenames takes the apps whose folder was renamed out of those to delete. Unless an app of the group stays or lives
// on in another, it refuses: the folder is then more likely that of another group with the same name.
func (g *groupRun) followRenames(ctx context.Context, someStay bool) error {
	first := slices.IndexFunc(g.apps, func(a *groupApp) bool { return a.folder == "" })
	if first <= 0 || g.s.plan.Lenient {
		return nil
	}
	options, err := g.s.planOptions(g.deploy.plan)
	if err != nil {
		return err
	}
	targets, added := make([]*app.App, len(g.apps)), make([]app.Addition, first)
	for i, a := range g.apps {
		if targets[i], err = app.On((*conn.Connection)(g.s.client), a.ref, nil); err != nil {
			return err
		} else if i < first {
			added[i] = app.Addition{App: targets[i], Input: a.input()}
		}
	}
	successions, err := app.FindSuccessors(ctx, targets[first:], added, options)
	if err != nil {
		return err
	}
	left := g.apps[first:]
	g.apps = slices.Clip(g.apps[:first])
	for i, old := range left {
		if to := slices.Index(targets, successions[i].RenamedTo); to >= 0 {
			g.apps[to].renamedFrom = old.ref.StateNamespace + "/" + old.ref.Name
		} else {
			g.apps = append(g.apps, old)
		}
		someStay = someStay || successions[i].HandsOver
	}
	if someStay || options.AllowEmpty {
		return nil
	}
	return fmt.Errorf("The folder has none of the group's apps: %s\nIf they are another folder's, give this group a name of its own. "+
		"To delete them, pass --dangerous-allow-empty-list-of-resources.", strings.Join(g.leftNames(), ", "))
}

// leftNames returns the apps to delete.
func (g *groupRun) leftNames() (names []string) {
	for _, a := range g.apps {
		if a.folder == "" {
			names = append(names, a.ref.Name)
		}
	}
	return names
}
