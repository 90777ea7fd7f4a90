package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

var rollBackProject = []string{"rollback", "-e", "test", "-y"}

func rollBackProjectWith(flags ...string) []string { return slices.Concat(rollBackProject, flags) }

type listedRun struct {
	Run, Time, User, Result, Message string
	TakesBack                        []string
	Apps                             []struct{ Context, App, Change string }
}

// summary is as in "succeeded main/web:updated".
func (r listedRun) summary() string {
	words := []string{r.Result}
	for _, a := range r.Apps {
		words = append(words, a.Context+"/"+a.App+":"+a.Change)
	}
	return strings.Join(words, " ")
}

func runsOf(e *Env, environment string) []listedRun {
	e.t.Helper()
	var doc struct{ Runs []listedRun }
	require.NoError(e.t, json.Unmarshal([]byte(e.Run("history", "-e", environment, "-o", "json").Stdout), &doc))
	return doc.Runs
}

func lastRun(e *Env) listedRun {
	runs := runsOf(e, "test")
	return runs[len(runs)-1]
}

// setVersion gives each app one ConfigMap of its name, with the key v.
func setVersion(e *Env, version string, apps ...string) {
	for _, name := range apps {
		e.File(name+".yaml", ConfigMap(name+"-data", "v", version))
	}
}

func versionsOf(e *Env, apps ...string) string {
	var versions []string
	for _, name := range apps {
		if ref := "configmap/" + name + "-data"; e.Exists(ref) {
			versions = append(versions, e.Field(ref, ".data.v"))
		} else {
			versions = append(versions, "-")
		}
	}
	return strings.Join(versions, " ")
}

const passwordTemplate = `apiVersion: v1
kind: Secret
metadata: {name: password}
stringData: {password: {{ randAlphaNum 20 | quote }}}
`

func TestRollbackTakesBackOnlyWhatTheRunsChanged(t *testing.T) {
	e := withMainContext(NewSSA(t))
	writeProject(e, "db", "web, needs: [db]", "idle")
	setVersion(e, "1", "db", "web", "idle", "extra")
	require.Contains(t, e.Fail(rollBackProject...).Stderr, "no run to take back")
	e.Run(deployProject...)
	setVersion(e, "2", "idle")
	e.Run(deployProject...)
	writeProject(e, "db", "web, needs: [db]", "idle", "extra, needs: [db]")
	setVersion(e, "3", "db", "web")
	release := e.Run(deployProjectWith("--message", "bad")...)
	require.Contains(t, release.Stderr, "Changed: db, web, extra\nUnchanged: idle")
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())

	runs := runsOf(e, "test")
	require.Len(t, runs, 3)
	require.Equal(t, "succeeded main/db:updated main/web:updated main/extra:added", runs[2].summary())
	require.Equal(t, "bad", runs[2].Message)
	require.Contains(t, release.Stderr, "(run "+runs[2].Run+")")
	require.Contains(t, e.Run("history", "-e", "test").Stdout, "db, web, extra (added)")
	require.Empty(t, e.Record(func() {
		require.Contains(t, e.Run("rollback", "-e", "test", "--diff-run").Stdout, "takes back 1 run: "+runs[2].Run)
		require.Contains(t, e.Fail(rollBackProjectWith("--to", "3")...).Stderr, `has no run "3"`)
		require.Contains(t, e.Fail(rollBackProjectWith("--to", "")...).Stderr, "--to is empty")
		require.Contains(t, e.Run(rollBackProjectWith("--to", runs[2].Run)...).Stderr, "nothing to take back")
	}).Writes())

	var order []string
	for _, write := range e.Record(func() { e.Run(rollBackProject...) }).Writes() {
		if strings.HasSuffix(write.Name, "-data") {
			order = append(order, write.Name)
		}
	}
	require.ElementsMatch(t, []string{"web-data", "extra-data", "db-data"}, order)
	require.Equal(t, "db-data", order[2], "dependents go first")
	require.Equal(t, "1 1 2 -", versionsOf(e, "db", "web", "idle", "extra"))
	require.Equal(t, []string{runs[2].Run}, lastRun(e).TakesBack)

	e.Run(rollBackProject...)
	require.Equal(t, "3 3 2 1", versionsOf(e, "db", "web", "idle", "extra"), "a rollback is a run too")
	e.Run(rollBackProjectWith("--to", runs[0].Run)...)
	require.Equal(t, "1 1 1 -", versionsOf(e, "db", "web", "idle", "extra"))

	e.Run("delete", "-e", "test", "-y")
	require.Empty(t, e.Names("secret"), "the runs go with the environment")
}

func TestRollbackBringsBackARemovedAppWithItsPasswords(t *testing.T) {
	e := withMainContext(NewSSA(t))
	db := "db, chart: " + e.Chart(passwordTemplate+"---\n"+ConfigMap("kept").Annotate("helm.sh/resource-policy", "keep"))
	setVersion(e, "1", "web")
	writeProject(e, db, "web")
	e.Run(deployProject...)
	password := e.Field("secret/password", ".data.password")
	writeProject(e, "web")
	e.Run(deployProject...)
	require.False(t, e.Exists("secret/password"))
	require.Equal(t, "succeeded main/db:removed", lastRun(e).summary())

	require.NotContains(t, e.Run(rollBackProjectWith("-c")...).Output(), password)
	require.Equal(t, password, e.Field("secret/password", ".data.password"))
	writeProject(e, db, "web")
	e.Run("diff", "-e", "test", "--exit-code")
}

func TestRollbackUndoesARenameAndAMove(t *testing.T) {
	e := withMainContext(NewSSA(t))
	e.File("all.yaml", ConfigMap("a")+ConfigMap("b")+ConfigMap("c"))
	e.File("old.yaml", ConfigMap("old-data"))
	writeProject(e, "all", "old")
	e.Run(deployProject...)
	moved, renamed := e.UID("configmap/c"), e.UID("configmap/old-data")
	e.File("all.yaml", ConfigMap("a")+ConfigMap("b"))
	e.File("part.yaml", ConfigMap("c"))
	e.File("new.yaml", ConfigMap("old-data"))
	writeProject(e, "all", "part, needs: [all]", "new")
	e.Run(deployProject...)

	e.Run(rollBackProject...)
	require.Equal(t, []string{moved, renamed}, []string{e.UID("configmap/c"), e.UID("configmap/old-data")})
	e.File("all.yaml", ConfigMap("a")+ConfigMap("b")+ConfigMap("c"))
	writeProject(e, "all", "old")
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())
}

func TestRollbackOfRunsRefusesBeforeTheFirstWrite(t *testing.T) {
	e := withMainContext(NewSSA(t))
	writeProject(e, "one, historyMax: 1", "two, historyMax: 0", "web")
	for _, version := range []string{"1", "2"} {
		setVersion(e, version, "one", "two", "web")
		e.Run(deployProject...)
	}
	refused := func(args ...string) (text string) {
		require.Empty(t, e.Record(func() { text = e.Fail(args...).Stderr }).Writes())
		return text
	}
	text := refused(rollBackProject...)
	require.Contains(t, text, "app one on main:\n  its revision 1 is no longer stored")
	require.Contains(t, text, "app two on main:\n  no revision tells")
	e.Run(rollBackProjectWith("--skip-app", "one,two")...)
	require.Equal(t, "2 2 1", versionsOf(e, "one", "two", "web"))

	e.Create("someone", ConfigMap("older"))
	e.File("adopter.yaml", ConfigMap("older"))
	e.File("volume.yaml", Object("v1", "PersistentVolumeClaim", "data").With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))
	writeProject(e, "one", "two", "web", "adopter", "volume")
	e.Run(deployProjectWith("-a", "adopter,volume", "--adopt", "--wait=false")...)
	text = refused(rollBackProject...)
	require.Contains(t, text, "Objects that existed before the run")
	require.Contains(t, text, "persistentvolumeclaim/data")
}

func TestRevisionsOutsideRunsAreListedAlone(t *testing.T) {
	e := withMainContext(NewSSA(t))
	writeProject(e, "web", "db")
	for _, version := range []string{"1", "2"} {
		setVersion(e, version, "web", "db")
		e.Run(deployProject...)
	}
	e.Run(rollBackProjectWith("-a", "web")...)
	require.Equal(t, "1 2", versionsOf(e, "web", "db"))
	require.Equal(t, "main/"+e.NS+"/web@3", lastRun(e).Run)
	require.Contains(t, e.Run("history", "-e", "test", "-a", "web").Stdout, "rollback to 1")
	e.Run(rollBackProject...)
	require.Equal(t, "2 2", versionsOf(e, "web", "db"))
}

func TestOnlyTheNewestRunsAreKept(t *testing.T) {
	e := withMainContext(NewSSA(t))
	setVersion(e, "1", "web", "gone")
	writeProject(e, "web", "gone")
	e.Run(deployProject...)
	writeProject(e, "web, historyMax: 1")
	for i := range 21 {
		setVersion(e, strings.Repeat("v", i+1), "web")
		e.Run(deployProject...)
	}
	require.Len(t, runsOf(e, "test"), 20)
	require.Len(t, e.Names("secret"), 20+2, "the runs, and web's revision and digests")
}

// The release changes, adds and removes an app. Every tenth write is tried, to keep the test short.
func TestRunsAndTheirRollbacksSurviveAKill(t *testing.T) {
	t.Parallel()
	for _, killRollback := range []bool{false, true} {
		t.Run(fmt.Sprint("rollback=", killRollback), func(t *testing.T) {
			e := NewSSA(t)
			cluster := "{context: " + must(clientcmd.LoadFromFile(e.Cluster.Kubeconfig)).CurrentContext + "}"
			setVersion(e, "1", "web", "extra")
			writeProjectOn(e, cluster, "web", "db, chart: "+e.Chart(passwordTemplate))
			e.Run(deployProject...)
			password := e.Field("secret/password", ".data.password")
			setVersion(e, "2", "web")
			writeProjectOn(e, cluster, "web", "extra, needs: [web]")

			for n, killed := 2, true; killed; n += 10 {
				command := deployProject
				if killRollback {
					e.Run(deployProject...)
					command = rollBackProject
				}
				before := lastRun(e).Run
				killed = e.KillAfterWrite(n, command...)
				for _, record := range e.Names("configmap", "kapp.k14s.io/is-app") {
					setLock(e.WithApp(record), "dead", time.Now().Add(-time.Hour))
				}
				last := lastRun(e)
				require.NotEqual(t, before, last.Run, "killed after %d writes", n)
				if !killRollback || last.Result != "succeeded" {
					e.Run(rollBackProject...)
				}
				require.Equal(t, "1 -", versionsOf(e, "web", "extra"), "killed after %d writes", n)
				require.Equal(t, password, e.Field("secret/password", ".data.password"), "killed after %d writes", n)
			}
		})
	}
}
