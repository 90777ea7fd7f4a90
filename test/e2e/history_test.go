package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type listedRevision struct {
	Revision                              int
	Time, User, Mode, Result, Description string
	Damaged                               bool
}

func listRevisions(e *Env) []listedRevision {
	e.t.Helper()
	var listing struct{ Revisions []listedRevision }
	require.NoError(e.t, json.Unmarshal([]byte(e.Run("history", "-a", e.App, "-o", "json").Stdout), &listing))
	return listing.Revisions
}

// revisionsOf returns lines such as "1 succeeded".
func revisionsOf(e *Env) (lines []string) {
	e.t.Helper()
	for _, r := range listRevisions(e) {
		if r.Damaged {
			r.Result = "damaged"
		}
		lines = append(lines, fmt.Sprint(r.Revision, " ", r.Result))
	}
	return lines
}

func TestRevisionForEachChange(t *testing.T) {
	e := New(t)
	m := ConfigMap("a", "v", "first") + Secret("s", "password", "hunter2")
	e.Deploy(m)
	e.Deploy(m)
	e.Deploy(m.Label("tier", "web"))
	m = ConfigMap("a", "v", "second") + Secret("s", "password", "hunter3")
	e.Deploy(m)
	e.Deploy(m + YAML("{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{path: [data], resourceMatchers: [{allMatcher: {}}]}]}"))

	var descriptions []string
	for _, r := range listRevisions(e) {
		descriptions = append(descriptions, r.Description)
		require.Equal(t, map[bool]string{true: "ssa", false: "last-applied"}[SSA], r.Mode)
		require.NotEmpty(t, r.Time)
		require.NotEmpty(t, r.User)
	}
	require.Equal(t, []string{"2 create", "2 update", "2 update", "no object changed"}, descriptions)

	shown := e.Run("history", "-a", e.App, "--revision", "3").Output()
	require.Regexp(t, `- +v: first`, shown)
	require.Regexp(t, `\+ +v: second`, shown)
	require.NotContains(t, shown, "hunter")
	require.NotContains(t, shown, base64.StdEncoding.EncodeToString([]byte("hunter3")))
	require.Contains(t, e.Fail("history", "-a", e.App, "--revision", "9").Stderr, "no revision 9")
}

func TestRevisionsAreTrimmed(t *testing.T) {
	e := New(t)
	for i := range 3 {
		e.Deploy(ConfigMap("a", "v", fmt.Sprint(i)), "--history-max", "2")
	}
	require.Equal(t, []string{"2 succeeded", "3 succeeded"}, revisionsOf(e))

	e.DeployFails(Job("bad", "job:1").Pods(Failed), "--history-max", "1")
	require.Equal(t, []string{"3 succeeded", "4 failed"}, revisionsOf(e), "the way back stays")

	e.Deploy(ConfigMap("a"), "--history-max", "0")
	require.Empty(t, e.Names("secret", "deployer/revision"))
	require.Empty(t, e.Record(func() { e.Deploy(ConfigMap("a"), "--history-max", "0") }).Writes())
	require.Contains(t, e.Fail("rollback", "-a", e.App, "-y").Stderr, "no successful revision")
}

func TestRevisionOfA20MBApp(t *testing.T) {
	e := NewPlain(t)
	var m strings.Builder
	var value string
	for i := range 25 {
		noise := make([]byte, 630_000)
		_, _ = rand.Read(noise)
		value = base64.StdEncoding.EncodeToString(noise)
		m.WriteString(string(Object("v1", "ConfigMap", fmt.Sprint("big-", i))) + "data:\n  v: '" + value + "'\n")
	}
	require.Greater(t, m.Len(), 20<<20)
	e.Deploy(Manifest(m.String()))
	e.Deploy(ConfigMap("small"))
	require.False(t, e.Exists("configmap/big-24"))
	require.True(t, e.Exists("secret/deployer.$APP.v1.16"))

	e.Run("rollback", "-a", e.App, "-y")
	require.True(t, e.Field("configmap/big-24", ".data.v") == value) //nolint:testifylint // a failure must not print it

	e.Remove("secret/deployer.$APP.v1.7")
	require.Equal(t, []string{"1 damaged", "2 succeeded", "3 succeeded"}, revisionsOf(e))
	require.Contains(t, e.Fail("rollback", "-a", e.App, "--to", "1", "-y").Stderr, "revision 1: damaged")
	e.Delete()
	require.Empty(t, e.Names("secret"))
}

func TestDamagedState(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "v", "1"))
	e.Deploy(ConfigMap("a", "v", "2"))
	for _, name := range []string{"v1", "digests"} {
		data := must(base64.StdEncoding.DecodeString(e.Field("secret/deployer.$APP."+name, ".data.data")))
		data[len(data)/2]++
		e.Patch("test", "secret/deployer.$APP."+name, fmt.Sprintf("data: {data: %q}", base64.StdEncoding.EncodeToString(data)))
	}
	require.Contains(t, e.Fail("rollback", "-a", e.App, "-y").Stderr, "revision 1: damaged")
	require.Equal(t, "2", e.Field("configmap/a", ".data.v"))

	e.Patch("test", "secret/deployer.$APP.v2", "metadata: {annotations: {deployer/format: '2'}}")
	require.Contains(t, e.Fail("diff", "-a", e.App).Stderr, "needs a newer deployer")

	e.Deploy(ConfigMap("a", "v", "3"))
	require.Equal(t, "3", e.Field("configmap/a", ".data.v"))
}

func TestRollbackIsAnOrdinaryDeploy(t *testing.T) {
	e := New(t)
	first := ConfigMap("a", "v", "1") + Secret("pruned", "password", "hunter2")
	e.Deploy(first)
	e.Deploy(ConfigMap("a", "v", "2") + ConfigMap("added"))

	declined := e.WithStdin("n\n").Fail("rollback", "-a", e.App, "-c")
	require.Regexp(t, `\+ +v: "1"`, declined.Stdout)
	require.Contains(t, e.Fail("rollback", "-a", e.App, "-y", "--max-deletes", "0").Stderr, "--max-deletes")
	require.Equal(t, "2", e.Field("configmap/a", ".data.v"))

	e.WithStdin("y\n").Run("rollback", "-a", e.App)
	require.Equal(t, base64.StdEncoding.EncodeToString([]byte("hunter2")), e.Field("secret/pruned", ".data.password"))
	require.False(t, e.Exists("configmap/added"))
	require.Equal(t, "rollback to 1", listRevisions(e)[2].Description)
	require.Empty(t, e.Record(func() { e.Deploy(first) }).Writes())

	e.Run("rollback", "-a", e.App, "--to", "2", "-y")
	require.True(t, e.Exists("configmap/added"))
}

func TestRollbackSkipsFailedRevisions(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "v", "1"))
	for _, value := range []string{"2", "3"} {
		e.DeployFails(ConfigMap("a", "v", value) + Job("bad-"+value, "job:1").Pods(Failed))
	}
	e.Run("rollback", "-a", e.App, "-y")
	require.Equal(t, "1", e.Field("configmap/a", ".data.v"))
	require.Empty(t, e.Names("job"))
}

func TestPatchMergesIntoTheRevision(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "v", "1") + ConfigMap("b", "v", "1"))
	e.Deploy(ConfigMap("a", "v", "2"), "--patch")
	e.Deploy(ConfigMap("c"))
	e.Run("rollback", "-a", e.App, "-y")
	e.NoDiff(ConfigMap("a", "v", "2") + ConfigMap("b", "v", "1"))
}

func TestRollbackOnFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		good, bad Manifest
		timeout   string
	}{
		"failed wait": {Deployment("web", "web:1") + ConfigMap("old"), Deployment("web", "web:2") + Job("bad", "job:1").Pods(Failed), "15m"},
		"timeout":     {ConfigMap("a", "v", "1"), ConfigMap("a", "v", "2") + Job("bad", "job:1").Pods(Unready), "2s"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(c.good)
			require.Equal(t, 1, e.DeployFails(c.bad, "--rollback-on-failure", "--wait-timeout", c.timeout).Code)
			require.Empty(t, e.Names("job"))
			require.Equal(t, []string{"1 succeeded", "2 failed", "3 succeeded"}, revisionsOf(e))
			require.Empty(t, lockHolder(e))
			e.NoDiff(c.good)
		})
	}
	t.Run("first deploy", func(t *testing.T) {
		e := New(t)
		require.Contains(t, e.DeployFails(Job("bad", "job:1").Pods(Failed), "--rollback-on-failure").Stderr, "no successful revision")
		require.True(t, e.Exists("job/bad"))
	})
}

func TestDriftFromTheLastRevision(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("edited", "v", "ours") + ConfigMap("removed") + Deployment("web", "web:1"))
	e.Run("diff", "-a", e.App, "--exit-code")

	e.Patch("hand", "configmap/edited", "data: {v: theirs}")
	e.Remove("configmap/removed")
	var drift Result
	require.Empty(t, e.Record(func() { drift = e.Try("diff", "-a", e.App, "--exit-code", "-c") }).Writes())
	require.Equal(t, 2, drift.Code)
	require.Regexp(t, `(?s)- +v: theirs.*\tremoved\s+ConfigMap\s+-\s+create`, e.Try("diff", "-a", e.App, "--tty=false").Stdout, "a script needs no -c")
	require.Regexp(t, `- +v: theirs`, drift.Stdout)
	require.Contains(t, drift.Stdout, "create configmap/removed")
	require.NotContains(t, drift.Stdout, "deployment/web")
}

func TestRestartRollsOnce(t *testing.T) {
	e := New(t)
	workloads := func(image string) Manifest {
		return Deployment("web", image) + Deployment("db", image).With("kind: StatefulSet") + Deployment("agent", image).With("kind: DaemonSet")
	}
	refs := []string{"deployment/web", "statefulset/db", "daemonset/agent"}
	const stamp = `.spec.template.metadata.annotations.kubectl\.kubernetes\.io/restartedAt`
	e.Deploy(workloads("web:1")+ConfigMap("a"), "--wait=false")
	e.Run("restart", "-a", e.App, "-y", "--wait=false")
	stamped := e.Field(refs[0], stamp)
	require.NotEmpty(t, stamped)

	require.Empty(t, e.Record(func() { e.Deploy(workloads("web:1")+ConfigMap("a"), "--wait=false") }).Writes())
	e.Run("diff", "-a", e.App, "--exit-code")
	for _, ref := range refs {
		require.Equal(t, "2", e.Field(ref, ".metadata.generation"), ref)
	}
	e.Deploy(workloads("web:2"), "--wait=false")
	for _, ref := range refs {
		require.Equal(t, stamped, e.Field(ref, stamp), ref)
	}

	e.Run("restart", "-a", e.App, "-y", "--filter-kind", "Deployment")
	require.NotEqual(t, stamped, e.Field(refs[0], stamp))
	require.Equal(t, e.Field(refs[0], ".metadata.generation"), e.Field(refs[0], ".status.observedGeneration"))
	require.Equal(t, stamped, e.Field(refs[1], stamp))
}

func TestAnExportedRestartTimeUndoesNoLaterRestart(t *testing.T) {
	e := New(t)
	restartedIn := func(year string) Manifest {
		return Deployment("web", "web:1").With("spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: '%s-01-01T00:00:00Z'}}}}", year)
	}
	web := restartedIn("2020")
	e.Deploy(web)
	e.Run("restart", "-a", e.App, "-y")
	generation := e.Field(webRef, ".metadata.generation")
	e.NoDiff(web)
	e.Deploy(web)
	assert.Equal(t, generation, e.Field(webRef, ".metadata.generation"))

	for _, year := range []string{"2999", "2020"} {
		e.Deploy(restartedIn(year), skipWait)
		assert.Contains(t, e.Field(webRef, ".spec.template.metadata.annotations"), year+"-01-01")
	}
}

func TestAPatchKeepsWhatTheRevisionYielded(t *testing.T) {
	e := New(t)
	e.Deploy(webOf("web:1", 2), skipWait, "--ssa-yield-field", ".spec.replicas")
	e.Scale("autoscaler", webRef, 3)
	e.Deploy(ConfigMap("a"), "--patch")
	assert.Zero(t, e.Try("diff", "-a", e.App, "--exit-code").Code)
}

func TestTheSpareVersionIsNoDrift(t *testing.T) {
	e := New(t)
	for _, colour := range []string{"red", "green"} {
		e.Deploy(ConfigMap("settings", "colour", colour).kappFlag("versioned").Annotate(kappKey+"num-versions", "1"))
	}
	assert.Zero(t, e.Try("diff", "-a", e.App, "--exit-code").Code)
}

func TestRepeatingAFailedRollbackKeepsItsTarget(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "v", "good"))
	e.Deploy(ConfigMap("a", "v", "bad"))
	e.Proxy(func(c *Call) {
		if c.Write > 0 && kindAndName(c.Payload) == "ConfigMap/a" {
			c.Answer(http.StatusForbidden)
		}
	}).Fail("rollback", "-a", e.App, "-y")
	e.Run("rollback", "-a", e.App, "-y")
	assert.Equal(t, "good", e.Field("configmap/a", ".data.v"))
}
