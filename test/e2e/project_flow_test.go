package e2e

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProjectPrintsTheNotesOfChangedCharts(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}`)
	e.File("chart/templates/NOTES.txt", "Visit {{ .Release.Name }}.")
	writeProject(e, "web, chart: chart")
	require.Contains(t, e.Run(deployProject...).Output(), "Notes of web on main:\nVisit web.")
	require.NotContains(t, e.Run(deployProject...).Output(), "Visit")
}

func TestAProjectAsksAgainAfterAnotherDeploy(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	writeProject(e, "a")
	e.File("a.yaml", ConfigMap("a1", "version", "1"))
	e.Run(deployProject...)
	e.File("a.yaml", ConfigMap("a1", "version", "2"))

	// The second round's other deploy adds a3, so that the plan differs again.
	for _, round := range []struct {
		added, answer string
		code          int
	}{{"a2", "n", 1}, {"a3", "y", 0}} {
		other := e.File("other.yaml", ConfigMap("a1", "version", "1")+ConfigMap(round.added))
		var once sync.Once
		overtaken := withMainContext(e.Proxy(func(c *Call) {
			if c.IsDryRun() {
				once.Do(func() { e.Try("deploy", "--context", "main", "-n", "$NS", "-a", "a", "-f", other, "-y") })
			}
		}))
		result := overtaken.WithStdin(Manifest("y\n"+round.answer+"\n")).Try("deploy", "-e", "test")
		require.Equal(t, round.code, result.Code, result.Output())
		require.Contains(t, result.Output(), "the plan was made again")
		require.Equal(t, 2, strings.Count(result.Stderr, "Continue?"))
		require.Equal(t, round.answer == "n", e.Exists("configmap/"+round.added))
	}
	require.Equal(t, "2", e.Field("configmap/a1", ".data.version"))
}
