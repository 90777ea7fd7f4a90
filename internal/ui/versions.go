package ui

import (
	"cmp"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/project"
)

type lockedChartJSON struct {
	App   string `json:"app"`
	Chart string `json:"chart"`
	Repo  string `json:"repo,omitempty"`
	Range string `json:"range,omitempty"`
}

func newLockedChartJSON(c project.LockedChart) lockedChartJSON {
	return lockedChartJSON{c.App, c.Chart, c.Repo, c.Range}
}

func (c lockedChartJSON) cells(more ...string) []string {
	return append([]string{c.App, c.Chart, c.Repo, cmp.Or(c.Range, "*")}, more...)
}

func lockedChartColumns(more ...column) []column {
	return append([]column{{title: "App"}, {title: "Chart"}, {title: "Repo", minor: true}, {title: "Range"}}, more...)
}

// LockChanges lists the entries of the lock that were added, moved or removed.
func (u *UI) LockChanges(changes []project.LockChange) error {
	type changeJSON struct {
		lockedChartJSON
		PreviousVersion string `json:"previousVersion,omitempty"`
		PreviousDigest  string `json:"previousDigest,omitempty"`
		Version         string `json:"version,omitempty"`
		Digest          string `json:"digest,omitempty"`
	}
	if len(changes) == 0 && u.forPeople() && !u.options.Machine {
		return nil
	}
	items := lists.Map(changes, func(c project.LockChange) changeJSON {
		if c.Old.Version == c.New.Version && c.Old.Digest != c.New.Digest {
			u.Warn("app " + c.New.App + ": version " + c.New.Version + " of " + c.New.Chart + " now has other content")
		}
		return changeJSON{newLockedChartJSON(cmp.Or(c.New, c.Old)), c.Old.Version, c.Old.Digest, c.New.Version, c.New.Digest}
	})
	t := table{title: "Changes in the lock", content: "charts", columns: lockedChartColumns(column{title: "Was"}, column{title: "Locked"})}
	return list(u, "changes", items, t, func(c changeJSON) []string { return c.cells(c.PreviousVersion, c.Version) })
}

// ChartVersions lists each remote chart with its newest versions.
func (u *UI) ChartVersions(charts []project.ChartVersions) error {
	type versionsJSON struct {
		lockedChartJSON
		Locked        string `json:"locked,omitempty"`
		NewestInRange string `json:"newestInRange"`
		Newest        string `json:"newest"`
		Outdated      bool   `json:"outdated"`
	}
	t := table{title: "Remote charts", content: "charts", columns: lockedChartColumns(
		column{title: "Locked"}, column{title: "Newest in range"}, column{title: "Newest"})}
	items := lists.Map(charts, func(c project.ChartVersions) versionsJSON {
		item := versionsJSON{newLockedChartJSON(c.LockedChart), "", c.NewestInRange, c.Newest, c.Outdated()}
		if c.Locked {
			item.Locked = c.Version
		}
		return item
	})
	return list(u, "charts", items, t, func(c versionsJSON) []string { return c.cells(c.Locked, c.NewestInRange, c.Newest) })
}
