package ui

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func configMap(name string, data map[string]any) *resources.Object {
	return resources.New(map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name, "namespace": "default"}, "data": data,
	})
}

func samplePlan(mode diff.Mode) *app.Plan {
	before := configMap("cm", map[string]any{"a": "1", "b": "2", "c": "3", "d": "4"})
	after := configMap("cm", map[string]any{"a": "1", "b": "22", "c": "3", "d": "4"})
	live := before.Clone()
	live.SetCreationTimestamp(metav1.NewTime(testTime.Add(-45 * time.Second)))
	web := resources.New(map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": "web", "namespace": "default"},
	})
	web.Source = resources.Source{File: "web.yml", Line: 3}
	return &app.Plan{App: app.Ref{Name: "shop", Namespace: "default"}, Mode: mode, Unchanged: 3, Steps: []*clusterapply.Step{
		{Wait: clusterapply.Reconcile, State: clusterapply.State{Status: "ok"}, Change: &diff.Change{
			Op: diff.Update, Desired: after, Live: live, Before: before, After: after, Sent: after,
			Conflicts: []diff.Conflict{{Field: ".data.b", Managers: []string{"kubectl-edit"}, Theirs: "2", Ours: "22"}},
		}},
		{Wait: clusterapply.Reconcile, Change: &diff.Change{Op: diff.Create, Desired: web, After: web, Sent: web}},
	}}
}

var fullView = View{Table: true, Diff: true, Context: 2, LineNumbers: true}

func TestPlanLayouts(t *testing.T) {
	tests := map[string]struct {
		style   Style
		options Options
		view    View
	}{
		"deployer.txt":  {deployerStyle, Options{TTY: true}, fullView},
		"kapp.txt":      {kappStyle, Options{TTY: true}, fullView},
		"kapp-pipe.txt": {kappStyle, Options{}, fullView},
		"kapp-yaml.txt": {kappStyle, Options{TTY: true}, View{YAML: true}},
		"columns.txt":   {kappStyle, Options{Columns: []string{"name", "Version", "op"}}, View{Table: true}},
		"envelope.json": {kappStyle, Options{Envelope: true}, fullView},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			mode := diff.LastApplied
			if test.style.Remarks {
				mode = diff.SSA
			}
			stdout, _ := capture(t, test.style, test.options, func(u *UI) { require.NoError(t, u.Plan(samplePlan(mode), test.view)) })
			golden(t, name, stdout)
		})
	}
}

func TestUnknownColumn(t *testing.T) {
	capture(t, kappStyle, Options{Columns: []string{"size"}}, func(u *UI) {
		assert.ErrorContains(t, u.Plan(samplePlan(diff.SSA), fullView), `no column "size"`)
	})
}

func TestDiffContext(t *testing.T) {
	for context, want := range map[int]string{
		0:  "  ...\n-   b: \"2\"\n+   b: \"22\"\n",
		1:  "  ...\n-   b: \"2\"\n+   b: \"22\"\n    c: \"3\"\n",
		-1: "  apiVersion: v1\n  data:\n    a: \"1\"\n-   b: \"2\"\n+   b: \"22\"\n    c: \"3\"\n    d: \"4\"\n  kind: ConfigMap\n  metadata:\n    name: cm\n    namespace: default\n",
	} {
		got, err := diffText(samplePlan(diff.SSA).Steps[0].Change, View{Context: context})
		require.NoError(t, err)
		assert.Equal(t, want, got, context)
	}
}

func failedOutcome(plan *app.Plan) *Outcome {
	return &Outcome{
		GoBack:   "deployer rollback -a shop -n default --to 3",
		Findings: []inspect.Finding{{Object: "pod/web-1", Reason: "CrashLoopBackOff", Message: "exit code 1", LogLines: []string{"\x1b[31mpanic"}}},
		Outcome: appset.Outcome{Result: app.Result{Revision: 4, Previous: 3}, Err: &clusterapply.Failure{
			Done: plan.Steps[:1], Failed: []clusterapply.StepError{{Step: plan.Steps[1], Err: errors.New("the rollout failed")}},
		}},
	}
}

func TestPlanJSON(t *testing.T) {
	plan := samplePlan(diff.SSA)
	stdout, _ := capture(t, deployerStyle, Options{Machine: true}, func(u *UI) {
		require.NoError(t, u.PlanJSON(plan, fullView, failedOutcome(plan)))
	})
	golden(t, "plan.json", stdout)
}

func TestEmptyListsAreNotNull(t *testing.T) {
	stdout, _ := capture(t, deployerStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.Apps("ns", nil)) })
	assert.JSONEq(t, `{"apps": []}`, stdout)

	stdout, _ = capture(t, deployerStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.PlanJSON(&app.Plan{}, fullView, nil)) })
	var doc map[string]any
	require.NoError(t, json.Unmarshal([]byte(stdout), &doc))
	assert.Equal(t, []any{}, doc["changes"])
}

func TestExplain(t *testing.T) {
	_, stderr := capture(t, deployerStyle, Options{TTY: true}, func(u *UI) { u.Explain(failedOutcome(samplePlan(diff.SSA))) })
	golden(t, "explain.txt", stderr)
}

// awkwardPlan has markup wherever a manifest can put it.
func awkwardPlan() *app.Plan {
	plan := samplePlan(diff.SSA)
	o := configMap("a|b\n<img>`\"]\x1b[2J", map[string]any{"doc": "````\n</details>\n"})
	plan.Steps = append(plan.Steps, &clusterapply.Step{Change: &diff.Change{Op: diff.Delete, Live: o, Before: o}})
	plan.Refusal = errors.New("conflict\n```")
	return plan
}

func TestMarkdown(t *testing.T) {
	stdout, _ := capture(t, deployerStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.Markdown(awkwardPlan(), fullView)) })
	golden(t, "plan.md", stdout)
}

func TestMarkdownFitsAComment(t *testing.T) {
	plan := &app.Plan{}
	for i := range 2000 {
		o := configMap(fmt.Sprint("cm-", i), map[string]any{"a": "1"})
		plan.Steps = append(plan.Steps, &clusterapply.Step{Change: &diff.Change{Op: diff.Create, Desired: o, After: o}})
	}
	stdout, _ := capture(t, deployerStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.Markdown(plan, fullView)) })
	assert.Less(t, len(stdout), 65536)
	assert.Equal(t, 2, strings.Count(stdout, "Left out for length"))
}

func TestMermaid(t *testing.T) {
	stdout, _ := capture(t, deployerStyle, Options{Machine: true}, func(u *UI) {
		u.Mermaid(awkwardPlan().Steps, []string{"", "", "", "config", "idle"}, [][]int{{3, 4}, {2}, nil, {1}, nil})
	})
	golden(t, "plan.mmd", stdout)
}
