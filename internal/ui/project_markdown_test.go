package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

func TestTheMarkdownOfManyAppsFitsAComment(t *testing.T) {
	deletes := []*clusterapply.Step{{Change: &diff.Change{Op: diff.Delete, Live: configMap("zz-old", nil)}}}
	updates := []*clusterapply.Step{updateStep(deployment("web", "web:1"), deployment("web", "web:2"))}
	for name, each := range map[string]struct {
		steps   []*clusterapply.Step
		removes bool
	}{"changed": {steps: updates}, "unchanged": {}, "deleted": {deletes, true}} {
		for _, apps := range []int{400, 1200} {
			plan := &appset.Plan{Project: "platform", Environment: "production"}
			for i := range apps {
				ref := app.Ref{Name: fmt.Sprint(strings.Repeat("a", 50), i), Namespace: "default"}
				plan.Apps = append(plan.Apps, &appset.AppPlan{Context: "europe", Removes: each.removes, Plan: &app.Plan{App: ref, Mode: diff.SSA, Steps: each.steps}})
			}
			plan.Apps[apps-1].Steps = deletes
			page, _ := capture(t, peopleStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.SetMarkdown(plan, fullView)) })
			assert.Less(t, len(page), 65536, name)
			for _, fact := range []string{fmt.Sprint(apps, " apps on 1 cluster"), " delete", "zz-old", "Left out for length"} {
				assert.True(t, strings.Contains(page, fact), "%s: %s", name, fact)
			}
		}
	}
}
