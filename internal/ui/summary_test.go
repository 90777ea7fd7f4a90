package ui

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v2"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

var (
	peopleStyle = Style{Name: "deployer", Remarks: true, Summaries: true}
	summaryView = View{Table: true, Diff: true, DiffByDefault: true, Target: Target{"production", "https://prod.example.com"}}
)

func updateStep(before, after *resources.Object) *clusterapply.Step {
	return &clusterapply.Step{Change: &diff.Change{Op: diff.Update, Live: before, Desired: after, Before: before, After: after}}
}

func deployment(name, image string) *resources.Object {
	return resources.New(map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": name, "namespace": "default"},
		"spec": map[string]any{"template": map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": name, "image": image}}}}},
	})
}

func upgradePlan() *app.Plan {
	plan := awkwardPlan()
	plan.PreviousChart, plan.Chart, plan.Commit = "shop 1.0.0", "shop 1.1.0", history.Commit{ID: "4f2a9c1e55", Dirty: true}
	plan.Remarks = []string{"the certificate in secret/tls is made anew"}
	plan.Steps = append(plan.Steps, updateStep(deployment("worker", "example.com/worker:1"), deployment("worker", "example.com/worker:2")))
	for _, name := range []string{"a", "b"} {
		plan.Steps = append(plan.Steps, updateStep(configMap(name, map[string]any{"doc": "one\n````\n"}), configMap(name, map[string]any{"doc": "one\n</details>\n"})))
	}
	return plan
}

func TestSummaryForms(t *testing.T) {
	text, _ := capture(t, peopleStyle, Options{TTY: true}, func(u *UI) { require.NoError(t, u.Plan(upgradePlan(), summaryView)) })
	golden(t, "summary.txt", text)
	page, _ := capture(t, peopleStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.Markdown(upgradePlan(), summaryView)) })
	golden(t, "summary.md", page)
}

func TestChartAndRemarksShowInEveryFormWithoutSteps(t *testing.T) {
	plan := &app.Plan{App: app.Ref{Name: "shop"}, Mode: diff.SSA, PreviousChart: "shop 1.0.0", Chart: "shop 1.1.0", Remarks: []string{"mind the value"}}
	for _, style := range []Style{peopleStyle, kappStyle} {
		for name, show := range map[string]func(*UI) error{
			"text":     func(u *UI) error { return u.Plan(plan, summaryView) },
			"Markdown": func(u *UI) error { return u.Markdown(plan, summaryView) },
			"JSON":     func(u *UI) error { return u.PlanJSON(plan, summaryView, nil) },
		} {
			stdout, _ := capture(t, style, Options{TTY: true, Machine: name != "text"}, func(u *UI) { require.NoError(t, show(u)) })
			for _, fact := range []string{"shop 1.0.0", "1.1.0", "mind the value"} {
				assert.Contains(t, stdout, fact, "%s as %s", name, style.Name)
			}
		}
	}
}

func TestChartChange(t *testing.T) {
	for want, charts := range map[string][2]string{
		"a 1": {"", "a 1"}, "a 2": {"a 2", "a 2"}, "a 1 → 2": {"a 1", "a 2"}, "a 1 → ab 2": {"a 1", "ab 2"}, "a 1 → none": {"a 1", ""},
	} {
		assert.Equal(t, want, chartChange(charts[0], charts[1]))
	}
}

func TestHistoryAddsColumnsOnlyForPeople(t *testing.T) {
	revisions := []history.Revision{{Number: 1, User: "ann", Chart: "shop 1.0.0", Origin: history.Origin{
		Commit: history.Commit{ID: "4f2a9c1e55"}, Message: "why", CIRun: "https://ci.example.com/7",
	}}}
	show := func(u *UI) { require.NoError(t, u.History("shop", revisions)) }
	table, _ := capture(t, peopleStyle, Options{TTY: true}, show)
	assert.Regexp(t, `ann .* shop 1.0.0 +4f2a9c1 +why +https://ci.example.com/7`, table)
	rows, _ := capture(t, peopleStyle, Options{}, show)
	assert.NotRegexp(t, "shop|4f2a9c1|why|example", rows)
	rows, _ = capture(t, peopleStyle, Options{Columns: []string{"commit"}}, show)
	assert.Equal(t, "4f2a9c1", strings.TrimSpace(rows))
}

func TestScriptsKeepTheTable(t *testing.T) {
	for _, options := range []Options{{}, {TTY: true, Envelope: true}, {TTY: true, Columns: []string{"name"}}} {
		show := func(u *UI) { require.NoError(t, u.Plan(upgradePlan(), summaryView)) }
		want, _ := capture(t, Style{Name: "deployer", Remarks: true}, options, show)
		got, _ := capture(t, peopleStyle, options, show)
		assert.Equal(t, want, got)
	}
}

func TestMarkdownLosesTheLeastImportantFirst(t *testing.T) {
	plan := &app.Plan{}
	for i := range 3000 {
		name := fmt.Sprint("cm-", i)
		plan.Steps = append(plan.Steps, updateStep(configMap(name, map[string]any{"a": "x\ny"}), configMap(name, map[string]any{"a": name + "\ny"})))
	}
	plan.Steps = append(plan.Steps, updateStep(deployment("zz", "zz:1"), deployment("zz", "zz:2")),
		&clusterapply.Step{Change: &diff.Change{Op: diff.Delete, Live: configMap("zz-old", nil)}})
	page, _ := capture(t, peopleStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.Markdown(plan, fullView)) })
	assert.Less(t, len(page), 65536)
	assert.Regexp(t, `(?s)zz-old.*zz:1 → zz:2.*Left out for length: \d+ lines of objects, 3000 lines of fields, 6000 lines of long values.*Left out for length: \d+ diffs`, page)
}

// forgery would make a line of its own in a CI log, and turn the rest of its line around.
const forgery = "a\n::error::forged\u202e\u2028::error::forged"

func TestForeignTextStaysInItsLine(t *testing.T) {
	o := configMap(forgery, map[string]any{forgery: "1"})
	step := updateStep(configMap(forgery, nil), o)
	step.Sent, step.Notes, step.State = o, []string{forgery}, clusterapply.State{Status: "fail", Message: forgery}
	plan := &app.Plan{App: app.Ref{Name: forgery}, Mode: diff.SSA, Steps: []*clusterapply.Step{step}}
	plan.Chart, plan.Remarks = forgery, []string{forgery}
	plan.Forecast = []app.Obstacle{{Workload: o.Key(), Source: forgery, Message: forgery}}
	revision := history.Revision{User: forgery, Chart: forgery, Origin: history.Origin{Message: forgery, CIRun: forgery}}
	findings := []inspect.Finding{{Object: forgery, Reason: forgery, Message: forgery}}
	for _, style := range []Style{peopleStyle, kappStyle} {
		for _, options := range []Options{{TTY: true}, {}, {Machine: true}, {Envelope: true}} {
			stdout, stderr := capture(t, style, options, func(u *UI) {
				view := View{Table: true}
				require.NoError(t, errors.Join(u.Plan(plan, view), u.Markdown(plan, view), u.PlanJSON(plan, fullView, nil), u.Status(plan, false, findings)))
				require.NoError(t, u.History("app", []history.Revision{revision}))
				u.RevisionHeading(revision)
				u.Mermaid(plan.Steps, []string{""}, [][]int{nil})
				progress := u.StartProgress(forgery, 1)
				for _, kind := range []clusterapply.EventType{clusterapply.Applying, clusterapply.Retrying, clusterapply.Waiting} {
					progress.Event(clusterapply.Event{Type: kind, Step: step, State: step.State, Err: errors.New(forgery)})
				}
				progress.Causes(step, findings)
				progress.Stop()
				u.Warn(forgery)
				u.Error(errors.New(forgery))
				u.Explain(&Outcome{Findings: findings})
			})
			assert.NotRegexp(t, "(?m)^\\s*::|[\u202e\u2028]", stdout+stderr, "%s %+v", style.Name, options)
		}
	}
}

func TestYAMLEscapesADirectionOverrideAndMeansTheSame(t *testing.T) {
	text, err := yamlText(map[string]any{forgery: forgery})
	require.NoError(t, err)
	assert.NotContains(t, text, "\u202e")
	var back map[string]string
	require.NoError(t, yaml.Unmarshal([]byte(text), &back))
	assert.Equal(t, map[string]string{forgery: forgery}, back)
}

func TestLogForPeopleIsBrief(t *testing.T) {
	_, stderr := capture(t, peopleStyle, Options{TTY: true}, func(u *UI) {
		progress := u.StartProgress("web", 200)
		for i := range 200 {
			step := updateStep(nil, configMap(fmt.Sprint("cm-", i), nil))
			last := clusterapply.Done
			if i == 7 {
				last = clusterapply.Failed
			}
			for _, kind := range []clusterapply.EventType{clusterapply.Applying, clusterapply.Applied, last} {
				progress.Event(clusterapply.Event{Type: kind, Step: step})
			}
		}
		progress.Stop()
	})
	assert.Equal(t, 2, strings.Count(stderr, "\n"))
	assert.Contains(t, stderr, "web: started, 200 steps\n")
	assert.Contains(t, stderr, "fail: noop configmap/cm-7 ")
}
