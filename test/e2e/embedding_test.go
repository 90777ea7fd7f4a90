package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart"
	"github.com/deployer/deployer/pkg/source/kustomize"
)

func embedded(t *testing.T, e *Env) (*connection.Connection, *app.App) {
	conn, err := connection.New(e.Cluster.Config)
	require.NoError(t, err)
	a, err := app.On(conn, app.Ref{Name: e.App, Namespace: e.NS}, nil)
	require.NoError(t, err)
	return conn, a
}

func TestAProgramImportsAndListsARelease(t *testing.T) {
	e, ctx := NewSSA(t).Plain(), t.Context()
	folder := e.Chart(randomChart)
	e.Helm("install", e.App, folder)
	conn, a := embedded(t, e)
	_, err := a.Info(ctx)
	require.ErrorIs(t, err, app.ErrNotFound)

	releases, err := chart.HelmReleases(ctx, conn, e.NS, e.App)
	require.NoError(t, err)
	require.Len(t, releases, 1)
	plan, err := a.PlanImport(ctx, releases[0], app.PlanOptions{})
	require.NoError(t, err)
	_, err = a.Apply(ctx, plan, app.ApplyOptions{})
	require.NoError(t, err)
	require.NoError(t, chart.RemoveHelmRecords(ctx, conn, releases[0]))
	assert.Empty(t, e.Names("secret", "owner"))

	apps, err := app.List(ctx, conn, e.NS, "", nil)
	require.NoError(t, err)
	require.Len(t, apps, 1)
	assert.Equal(t, e.App, apps[0].Name)
	assert.Equal(t, new(true), apps[0].LastChange.Successful)

	plan, err = a.Plan(ctx, app.Input{Source: &chart.Source{Ref: folder}}, app.PlanOptions{NoWait: true})
	require.NoError(t, err)
	assert.Empty(t, plan.Steps, "Helm's random values stay")
}

func TestAProgramLearnsWhyAKustomizationIsNotReady(t *testing.T) {
	e, ctx := NewSSA(t).Plain(), t.Context()
	_, a := embedded(t, e)
	e.File("web.yaml", Deployment("web", "web:1"))
	from := kustomize.Patched{
		Source: source.Joined{
			kustomize.Source{Dir: e.File("kustomization.yaml", "resources: [web.yaml]")},
			source.Files{Paths: []string{e.File("settings.yaml", ConfigMap("settings"))}},
		},
		Patches: []kustomize.Patch{{Patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {nodeSelector: {disk: none}}}}}"}},
	}
	plan, err := a.Plan(ctx, app.Input{Source: from}, app.PlanOptions{NoWait: true})
	require.NoError(t, err)
	_, err = a.Apply(ctx, plan, app.ApplyOptions{})
	require.NoError(t, err)
	assert.True(t, e.Exists("configmap/settings"))

	status, err := a.PlanStatus(ctx, app.PlanOptions{})
	require.NoError(t, err)
	require.Len(t, status.Unready(), 1)
	e.Eventually("the scheduler's reason", func() bool {
		return slices.ContainsFunc(status.Diagnose(ctx, status.Unready()[0]), func(f app.Finding) bool { return strings.Contains(f.Message, "node affinity/selector") })
	})
}
