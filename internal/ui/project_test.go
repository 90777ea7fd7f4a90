package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

func TestTheTotalsNameOnlyAFewDeletedApps(t *testing.T) {
	plan := &appset.Plan{}
	for i := range 50 {
		plan.Apps = append(plan.Apps, &appset.AppPlan{Removes: true, Plan: &app.Plan{App: app.Ref{Name: fmt.Sprint("a", i)}}})
	}
	assert.Equal(t, "50 apps on 1 cluster, deleting a0, a1, a2, a3, a4, a5, a6, a7, and 42 more: No changes", projectTotals(plan))
}

func TestRunsExplainOnlyWhatTheyShow(t *testing.T) {
	listed := func(runs ...history.Run) string {
		stdout, _ := capture(t, peopleStyle, Options{TTY: true}, func(u *UI) { require.NoError(t, u.Runs("dev", runs)) })
		return stdout
	}
	run := func(id string, result history.Result, takesBack ...string) history.Run {
		return history.Run{Origin: history.Origin{Run: id}, Result: result, TakesBack: takesBack, Apps: []history.RunApp{{Name: "db", Change: history.Removed}}}
	}
	assert.NotRegexp(t, "Takes back|@REVISION|unfinished", listed(run("first", history.Succeeded)))
	assert.Regexp(t, `(?s)Takes back.*second .* db \(removed\) +first`, listed(run("second", history.Succeeded, "first")))
	assert.Contains(t, listed(run("europe/shop/db@2", history.Succeeded)), "is a deploy of one app outside any run")
	assert.Contains(t, listed(run("third", history.Unfinished)), "is still going, or was killed")
}

func TestAProjectsPlanInAPipeIsRows(t *testing.T) {
	plan := &appset.Plan{Apps: []*appset.AppPlan{{Context: "europe", Plan: samplePlan(diff.SSA)}, {Context: "asia", Plan: samplePlan(diff.SSA)}}}
	stdout, _ := capture(t, peopleStyle, Options{Columns: []string{"context", "app", "name", "op"}}, func(u *UI) {
		require.NoError(t, u.SetPlan(plan, View{Table: true}))
	})
	assert.Equal(t, strings.Fields("europe shop cm update europe shop web create asia shop cm update asia shop web create"), strings.Fields(stdout))
}
