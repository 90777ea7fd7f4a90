package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryReportIsJSONAndNothingElse(t *testing.T) {
	e := New(t)
	e.File("v1.yml", Deployment("web", "web:1")+Secret("key", "password", "hunter2-one"))
	e.File("v2.yml", Deployment("web", "web:2")+Secret("key", "password", "hunter2-two"))
	for _, test := range []struct{ command, key string }{
		{"deploy -a $APP -f v1.yml -y -c", "result"}, {"diff -a $APP -f v2.yml", "changes"}, {"deploy -a $APP -f v2.yml -y", "result"},
		{"diff -a $APP", "changes"}, {"diff -f v2.yml --file2 v1.yml", "changes"}, {"list", "apps"}, {"label -a $APP", "label"},
		{"inspect -a $APP", "objects"}, {"inspect -a $APP --raw", "objects"}, {"inspect -a $APP --tree", "objects"},
		{"inspect -a $APP --owners", "fields"}, {"status -a $APP", "ready"}, {"history -a $APP", "revisions"},
		{"history -a $APP --revision 2", "changes"}, {"app-change list -a $APP", "appChanges"}, {"rollback -a $APP -y", "result"},
		{"restart -a $APP -y", "result"}, {"version", "version"}, {"delete -a $APP -y -c", "result"},
	} {
		result := e.Run(append(strings.Fields(test.command), "-o", "json")...)
		var report map[string]any
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), test.command)
		assert.Contains(t, report, test.key, test.command)
		assert.NotRegexp(t, "hunter2|aHVudGVyMi", result.Output(), test.command)
	}
}

func TestManifestTextStaysText(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("page", "text", "plain"))
	role := Object("rbac.authorization.k8s.io/v1", "Role", "a").With(`metadata: {name: "x\"] --> y|\e[31m<b>"}`)
	edited := ConfigMap("page", "text", "````\n\x1b]0;title\a\x1b[2J# heading") + role

	for _, format := range []string{"text", "json", "markdown", "mermaid"} {
		assert.NotRegexp(t, "[\x1b\a]", e.Diff(edited, "-o", format).Output(), format)
	}
	assert.Contains(t, e.Diff(edited, "-o", "markdown").Stdout, "`````diff\n")
	assert.NotContains(t, e.Diff(edited, "-o", "mermaid").Stdout, `x"] --> y`)
}

func TestMermaidDrawsTheOrder(t *testing.T) {
	e := New(t)
	chart := e.Diff(ConfigMap("settings")+Deployment("web", "web:1"), "-o", "mermaid").Stdout
	assert.Regexp(t, `(?s)^flowchart TD\n.*configmap/settings.*deployment/web.*-->`, chart)
}

func TestColourNeedsATerminalOrConsent(t *testing.T) {
	e := New(t)
	assert.NotContains(t, e.Diff(ConfigMap("a")).Stdout, "\x1b[")
	assert.Contains(t, e.WithEnv("FORCE_COLOR=1").Diff(ConfigMap("a")).Stdout, "\x1b[32m")
	assert.NotContains(t, e.WithEnv("FORCE_COLOR=1", "NO_COLOR=1").Diff(ConfigMap("a")).Stdout, "\x1b[")
}

func TestPromptDecides(t *testing.T) {
	e := New(t)
	file := e.File("app.yml", ConfigMap("a"))
	assert.Contains(t, e.WithStdin("n\n").Fail("deploy", "-a", e.App, "-f", file).Stderr, "Stopped")
	e.Run("deploy", "-a", e.App, "-f", file, "--diff-run")
	assert.Empty(t, e.Names("configmap"))

	e.WithStdin("y\n").Run("deploy", "-a", e.App, "-f", file)
	assert.True(t, e.Exists("configmap/a"))
}
