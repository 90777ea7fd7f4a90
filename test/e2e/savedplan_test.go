package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var applySavedPlan = []string{"deploy", "--plan", "app.plan", "-y"}

func TestSavedPlanAppliesWhatWasReviewed(t *testing.T) {
	e := New(t)
	path := e.File("app.plan", "old")
	require.NoError(t, os.Chmod(path, 0o644))
	first := Deployment("web", "web:1") + ConfigMap("pruned") + Secret("s", "password", "hunter2")
	require.Empty(t, e.Record(func() { e.Diff(first, "--out", "app.plan") }).Writes())
	require.EqualValues(t, 0o600, must(os.Stat(path)).Mode().Perm())
	e.Run(applySavedPlan...)
	e.NoDiff(first)

	second := Deployment("web", "web:2") + ConfigMap("added")
	e.Diff(second, "--out", "app.plan")
	e.SetPods("app=web", Unready)
	e.AwaitField("deployment/web", ".status.unavailableReplicas", "1")
	for _, input := range must(filepath.Glob(filepath.Join(e.Dir, "input-*"))) {
		require.NoError(t, os.RemoveAll(input))
	}
	e.Run(applySavedPlan...)
	e.NoDiff(second)
	require.Contains(t, e.Fail(applySavedPlan...).Stderr, "no longer needs the planned")
}

func TestSavedPlanRefusesWhatMoved(t *testing.T) {
	t.Parallel()
	before := ConfigMap("updated", "v", "1") + ConfigMap("pruned") + ConfigMap("same", "v", "1")
	for name, c := range map[string]struct {
		move  func(*Env)
		named string
	}{
		"edited":          {func(e *Env) { e.Patch("hand", "configmap/updated", "data: {v: x}") }, "configmap/updated"},
		"deleted":         {func(e *Env) { e.Remove("configmap/same") }, "configmap/same"},
		"edited prune":    {func(e *Env) { e.Patch("hand", "configmap/pruned", "data: {precious: x}") }, "configmap/pruned"},
		"name taken":      {func(e *Env) { e.Create("hand", ConfigMap("added")) }, "configmap/added"},
		"another deploy":  {func(e *Env) { e.Deploy(before + Service("late")) }, "service/late"},
		"truncated":       {editSavedPlan(func(_ *Env, plan string) string { return plan[:len(plan)/2] }), "damaged"},
		"edited manifest": {editSavedPlan(func(_ *Env, plan string) string { return strings.Replace(plan, "planned", "smuggled", 1) }), "configmap/updated"},
		"another cluster": {editSavedPlan(func(e *Env, plan string) string {
			return strings.Replace(plan, e.UID("namespace/kube-system"), "other", 1)
		}), "another cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(before)
			e.Diff(ConfigMap("updated", "v", "planned")+ConfigMap("added")+ConfigMap("same", "v", "1"), "--out", "app.plan")
			c.move(e)
			require.Empty(t, e.Record(func() { require.Contains(t, e.Fail(applySavedPlan...).Stderr, c.named) }).Writes())
		})
	}
}

func editSavedPlan(edit func(*Env, string) string) func(*Env) {
	return func(e *Env) {
		e.File("app.plan", Manifest(edit(e, string(must(os.ReadFile(filepath.Join(e.Dir, "app.plan")))))))
	}
}

func TestSavedPlanIsNotMadeAgainUnderTheLock(t *testing.T) {
	e := New(t)
	first := startStuckDeploy(e)
	e.Diff(ConfigMap("planned"), "--out", "app.plan")
	second := e.Start(append(applySavedPlan, "--lock-timeout", "2m")...)
	second.AwaitOutput("waiting for the app's lock")
	e.SetPods("app=stuck", Ready)
	e.succeeded(first.Wait())
	require.Contains(t, second.Wait().Stderr, "The plan is stale")
	require.False(t, e.Exists("configmap/planned"))
	require.Empty(t, lockHolder(e))
}

func TestSavedPlanHoldsWhileAYieldedFieldMoves(t *testing.T) {
	e := New(t)
	web := func(image string) Manifest {
		return Deployment("web", image).With("spec: {replicas: 1}").Annotate("deployer/yield-fields", ".spec.replicas")
	}
	e.Deploy(web("web:1"), "--wait=false")
	e.Scale("autoscaler", "deployment/web", 2)
	e.Diff(web("web:2"), "--out", "app.plan")
	e.Scale("autoscaler", "deployment/web", 3)
	e.Run(applySavedPlan...)
	require.Equal(t, "3", e.Field("deployment/web", ".spec.replicas"))
	require.Equal(t, "web:2", e.Field("deployment/web", ".spec.template.spec.containers[0].image"))
}

func TestSavedPlanReplacesNoLink(t *testing.T) {
	e := New(t)
	link := filepath.Join(e.Dir, "link.plan")
	require.NoError(t, os.Symlink(e.File("real.plan", "old"), link))
	for _, path := range []string{link, "-"} {
		require.Contains(t, e.Fail("diff", "-a", e.App, "-f", e.File("a.yml", ConfigMap("a")), "--out", path).Stderr, "not a regular file")
	}
	require.NotZero(t, must(os.Lstat(link)).Mode()&os.ModeSymlink)
}
