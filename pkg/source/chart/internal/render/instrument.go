package render

import (
	"fmt"
	"path"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/budget"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// Helm's engine does not tell which file it is rendering, so the templates get calls of these functions.
const (
	enterFunction = "deployerEnter"
	leaveFunction = "deployerLeave"
)

// instrument replaces the templates of a chart and its subcharts, which must be copies.
func instrument(chart *helmchart.Chart) {
	eachChart(chart, func(c *helmchart.Chart) {
		c.Templates = lists.Map(c.Templates, func(file *common.File) *common.File {
			text := string(file.Data)
			if !strings.HasPrefix(path.Base(file.Name), "_") {
				text = fmt.Sprintf("{{%s %q .}}", enterFunction, file.Name) + text + "{{" + leaveFunction + "}}"
			}
			return &common.File{Name: file.Name, Data: []byte(budget.Instrument(text))}
		})
	})
}

// fileHooks returns the functions that tell a recorder where each template file starts and ends.
func fileHooks(recorder *generated.Recorder) template.FuncMap {
	depth := 0
	enter := func(file string, dot any) string {
		context, _ := dot.(common.Values)
		current, _ := context["Template"].(common.Values)
		base, _ := current["BasePath"].(string)
		// Without the chart's own name, so that renaming it keeps the positions.
		_, name, _ := strings.Cut(path.Join(path.Dir(base), file), "/")
		switch depth++; {
		case depth == 1:
			recorder.Start(name)
		case base == "":
			recorder.Include("")
		default:
			recorder.Include(name)
		}
		return ""
	}
	return template.FuncMap{enterFunction: enter, leaveFunction: func() string { depth--; recorder.Leave(); return "" }}
}
