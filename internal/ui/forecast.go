package ui

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
)

// A plan starts with this many lines of its forecast, each cut to this width in Markdown. The JSON has all.
const (
	forecastLimit = 20
	forecastWidth = 500
)

type obstacleJSON struct {
	Workload  string `json:"workload"`
	Namespace string `json:"namespace"`
	Cause     string `json:"cause"`
	Certain   bool   `json:"certain"`
	Message   string `json:"message"`
	Source    string `json:"source,omitempty"`
}

func newObstacleJSON(o app.Obstacle) obstacleJSON {
	return obstacleJSON{clean(strings.ToLower(o.Workload.Kind) + "/" + o.Workload.Name), clean(o.Workload.Namespace), o.Cause, o.Certain, clean(o.Message), clean(o.Source)}
}

func obstacleLine(o app.Obstacle) string {
	if o.Certain {
		return "will not start: " + o.String()
	}
	return "may not start: " + o.String()
}

func forecastOf(plan *app.Plan) []string { return lists.Map(plan.Forecast, obstacleLine) }

// projectForecast says once what holds for an app on several clusters.
func projectForecast(plan *appset.Plan) []string {
	type placed struct {
		line string
		on   *appset.AppPlan
	}
	var all []placed
	for _, a := range plan.Apps {
		all = append(all, lists.Map(forecastOf(a.Plan), func(line string) placed { return placed{line, a} })...)
	}
	return lists.Map(lists.GroupBy(all, func(p placed) [2]string { return [2]string{p.on.App.Name, p.line} }), func(same []placed) string {
		contexts := contextList(lists.Map(same, func(p placed) *appset.AppPlan { return p.on }))
		return oneLine(fmt.Sprintf("%s → %s: %s", same[0].on.App.Name, contexts, same[0].line))
	})
}

func (u *UI) forecast(lines []string) {
	if len(lines) > 0 {
		u.lines(u.results, paragraph, span{bold, "Forecast\n"}, span{yellow, indent("  ", firstFew(lines, forecastLimit)...)})
	}
}

func markdownForecast(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	lines = lists.Map(firstFew(lines, forecastLimit), func(line string) string { return truncate(line, forecastWidth) })
	return "\n**Forecast:**\n\n" + fence("text", strings.Join(lines, "\n"))
}
