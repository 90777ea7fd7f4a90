package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheReleaseNameIsRemembered(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-settings", labels: {of: chart}}}`)
	assert.Contains(t, e.Run("render", "--offline", "--chart", chart, "--release-name", "db").Stdout, "db-settings")
	assert.Contains(t, e.Fail(chartArgs(e, chart, "--release-name", "No Name")...).Stderr, `--release-name: "No Name" cannot be`)
	assert.Contains(t, e.DeployFails(ConfigMap("a"), "--release-name", "db").Stderr, "--release-name needs --chart")

	e.Run(chartArgs(e, chart)...)
	first, renamed := e.App, e.WithApp("renamed")
	e.Run("rename", "-a", first, "--new-name", renamed.App, "-y")
	requireNoWrite(t, e, chartArgs(renamed, chart)...)
	assert.Equal(t, []string{first + "-settings"}, e.Names("configmap", "of=chart"))

	assert.Contains(t, e.Run(chartArgs(renamed, chart, "--release-name", "db")...).Output(), "release name changes from "+first+" to db")
	e.Run("rename", "-a", renamed.App, "--new-name", first, "-y")
	requireNoWrite(t, e, chartArgs(e, chart)...)
	requireNoWrite(t, e, chartArgs(e, chart, "--release-name", "db")...)
	assert.Equal(t, []string{"db-settings"}, e.Names("configmap", "of=chart"))
}

func TestARecordThatIsLostAfterARenameKeepsTheReleaseName(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-settings", labels: {of: chart}}}`)
	e.Run(chartArgs(e, chart)...)
	renamed := e.WithApp("renamed")
	e.Run("rename", "-a", e.App, "--new-name", renamed.App, "-y")
	e.Kubectl("delete", "configmap", renamed.App)

	assert.Contains(t, e.Run(chartArgs(renamed, chart)...).Output(), "recovered it from the app's revisions")
	assert.Equal(t, []string{e.App + "-settings"}, e.Names("configmap", "of=chart"))
}

func TestAProjectNamesTheRelease(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Helm("install", "postgres", e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-settings"}}`))
	p := withMainContext(e)
	writeProject(p, "db, chart: chart, releaseName: postgres")
	assert.Contains(t, p.Run("render", "-e", "test", "--offline").Stdout, "postgres-settings")
	p.Run("import", "-e", "test", "-a", "db", "-y")
	p.Run(deployProject...)
	assert.False(t, e.Exists("configmap/db-settings"))
	p.Run("export", "--to-helm", "-e", "test", "-y")
	assert.Equal(t, "postgres\n", e.Helm("list", "-q").Stdout)
	requireNoWrite(t, p, "export", "--to-helm", "-e", "test", "-y")
}
