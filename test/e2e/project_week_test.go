package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
)

// TestAWeekOfAPlatform follows docs/operating.md. Production is the context canary, and then main.
func TestAWeekOfAPlatform(t *testing.T) {
	p := newPublisher(t)
	canary := secondControlPlane(p.Env)
	e := withContexts(p.Env, map[string]*testcluster.Cluster{"main": p.Cluster, "canary": canary.Cluster})
	repository := p.serve(p.folder())
	write := func(version string, smokeTest bool) {
		e.File("deployer.yaml", YAML(`
apiVersion: deployer/v1
kind: Project
name: p-$ID
vars: {smoke: false}
defaults: {namespace: "${namespace}", createNamespace: true}
environments:
  staging: {vars: {namespace: staging, db: ^1.0.0}, clusters: [{context: canary}]}
  production:
    vars: {namespace: $NS, db: %s}
    clusters: [{context: canary, wave: 1}, {context: main, wave: 2, vars: {smoke: %t}}]
apps:
  - {name: database, chart: db, repo: %q, version: "${db}"}
  - {name: web, files: [web.yaml], needs: [database]}
  - {name: smoke, files: [smoke.yaml], needs: [database], enabled: "${smoke}"}
`, version, smokeTest, repository))
	}
	requireProduction := func(chart, web string) {
		t.Helper()
		for _, on := range []*Env{canary, e} {
			require.Equal(t, "(("+chart+" x)) "+web, on.Field("configmap/db", ".data.is")+" "+versionsOf(on, "web"))
		}
	}
	deploy := []string{"deploy", "-e", "production", "-y"}

	p.publish("1.0.0", "x")
	write("1.0.0", false)
	setVersion(e, "1", "web")
	e.File("smoke.yaml", Job("smoke", "smoke").Pods(Failed))
	e.Run("lock")
	e.Run(deploy...)
	requireProduction("1.0.0", "1")

	p.publish("1.1.0", "x")
	require.Equal(t, 2, e.Try("outdated", "--exit-code").Code)
	e.Run("lock", "--update")
	e.Run("deploy", "-e", "staging", "-y")
	require.Contains(t, e.Run("compare", "staging", "production").Stdout, "database: db 1.0.0 → 1.1.0")

	write("1.1.0", true)
	e.Run("lock")
	failed := e.Fail(deploy...)
	require.Contains(t, failed.Stderr, "Unchanged:\n  web on canary, main")
	requireProduction("1.1.0", "1")
	runs := runsOf(e, "production")
	require.Len(t, runs, 2)
	require.Equal(t, "failed canary/database:updated main/database:updated main/smoke:added", runs[1].summary())

	back := e.Run("rollback", "-e", "production", "-y")
	require.Regexp(t, "(?s)smoke on main: started.*database on main: ready.*database on canary: started", back.Stderr)
	require.NotContains(t, back.Stdout, "web")
	requireProduction("1.0.0", "1")
	require.False(t, e.Exists("job/smoke"))

	write("1.0.0", false)
	e.Run("lock")
	e.Patch("kubectl-patch", "configmap/web-data", `{"data": {"v": "fix"}}`)
	for _, version := range []string{"fix", "2"} {
		setVersion(e, version, "web")
		e.Run(deploy...)
	}
	requireProduction("1.0.0", "2")
}
