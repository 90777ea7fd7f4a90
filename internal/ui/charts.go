package ui

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/resources"
)

// ShowsCharts reports whether a list of apps may show their charts, which cost a request.
func (u *UI) ShowsCharts() bool {
	asked := slices.ContainsFunc(u.options.Columns, func(name string) bool { return strings.EqualFold(name, "chart") })
	return asked || u.forPeople() || u.options.Machine
}

// chartColumn is for people, and only if an app has a chart. Scripts get it by asking.
func chartColumn[T any](u *UI, items []T, chart func(T) string) column {
	return column{key: "chart", title: "Chart", hidden: !u.forPeople() || !slices.ContainsFunc(items, func(item T) bool { return chart(item) != "" })}
}

// Images prints each container image of some objects once, a line each.
func (u *UI) Images(objects []*resources.Object) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, image := range manifest.Images(objects) {
		u.write(u.stdout, flowing, noCommands(escape.Line(image))+"\n")
	}
}
