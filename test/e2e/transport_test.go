package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

func TestAnAPIThatIgnoresLabelSelectors(t *testing.T) {
	e := NewPlain(t)
	e.Create("test", CRD("Widget"))
	careless := e.Proxy(func(c *Call) {
		if query := c.URL.Query(); strings.HasSuffix(c.URL.Path, "/widgets") {
			query.Del("labelSelector")
			c.URL.RawQuery = query.Encode()
		}
	})
	e.AwaitField("crd/widgets.$GROUP", `.status.conditions[?(@.type=="Established")].status`, "True")
	e.WithApp("other").Deploy(Custom("Widget", "theirs"))
	e.Deploy(Custom("Widget", "old"))
	careless.Deploy(Custom("Widget", "new"))
	assert.ElementsMatch(t, []string{"new", "theirs"}, e.Names("widget.$GROUP"))
	assert.NotContains(t, careless.Run("inspect", "-a", e.App).Stdout, "theirs")
	careless.Delete()
	assert.Equal(t, []string{"theirs"}, e.Names("widget.$GROUP"))
}

func TestAWriteWaitsUntilItsVersionIsServed(t *testing.T) {
	e := New(t)
	crd := func(versions ...string) Manifest {
		return CRD("Widget").With("spec: {versions: [%s]}", strings.Join(versions, ","))
	}
	const spec = "a: {type: string}"
	e.Deploy(crd(widgetVersion("v1beta1", true, spec)) + widgetOf("a: x").With("apiVersion: $GROUP/v1beta1"))
	uid := e.UID(widgetRef)
	var requests atomic.Int64
	e.Proxy(func(c *Call) {
		if strings.Contains(c.URL.Path, e.Group+"/v1/") && !c.IsWatch() && requests.Add(1) <= 4 {
			c.NotFoundPage()
		}
	}).Deploy(crd(widgetVersion("v1beta1", false, spec), widgetVersion("v1", true, spec)) + widgetOf("a: z"))
	assert.Equal(t, uid, e.UID(widgetRef))
	assert.Equal(t, "z", e.Field(widgetRef, ".spec.a"))
}

func TestValuesAreStoredAsWritten(t *testing.T) {
	e := New(t)
	m := YAML(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {odd: "a\u0085b\u007fc\u009f", markup: "%s"}}`, strings.Repeat("<&>", 200_000))
	if !SSA {
		// The last-applied annotation could not hold it.
		m = YAML(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {odd: "a\u0085b\u007fc\u009f"}}`)
	}
	e.Deploy(m)
	assert.Equal(t, "a\u0085b\u007fc\u009f", e.Field("configmap/a", ".data.odd"))
	e.NoDiff(m)
}

func TestAnExpiredTokenIsRenewed(t *testing.T) {
	e := NewPlain(t)
	var expired atomic.Bool
	runs := e.File("runs", "")
	proxied := e.Proxy(func(c *Call) {
		if c.Write == 3 {
			expired.Store(true)
		}
		// Until the plugin has run again, deployer can only have the old token.
		if expired.Load() && len(must(os.ReadFile(runs))) < 2 {
			c.Answer(http.StatusUnauthorized)
		}
	})
	config := must(clientcmd.LoadFromFile(proxied.Cluster.Kubeconfig))
	user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
	credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, user.Token)
	*user = api.AuthInfo{Exec: &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.NeverExecInteractiveMode,
		Command: "sh", Args: []string{"-c", `echo >>"$0"; echo "$1"`, runs, credential},
	}}
	require.NoError(t, clientcmd.WriteToFile(*config, proxied.Cluster.Kubeconfig))
	proxied.Deploy(ConfigMap("a") + ConfigMap("b"))
	assert.True(t, expired.Load())
	assert.True(t, e.Exists("configmap/b"))
}

func TestAClosedPipeOrTerminalFreesTheLock(t *testing.T) {
	t.Parallel()
	t.Run("pipe", func(t *testing.T) {
		e := NewPlain(t)
		e.Deploy(ConfigMap("old"))
		cmd := exec.CommandContext(t.Context(), e.program, e.DeployArgs(Deployment("stuck", "web:1").Pods(Unready)+
			ConfigMap("later").Annotate("kapp.k14s.io/change-rule", "upsert after upserting gate")+
			Deployment("gate", "web:1").Pods(Unready).Annotate("kapp.k14s.io/change-group", "gate"), "--wait-timeout", "2m")...)
		cmd.Dir, cmd.Env = e.Dir, e.variables()
		output := must(cmd.StdoutPipe())
		cmd.Stderr = cmd.Stdout
		require.NoError(t, cmd.Start())
		must(bufio.NewReader(output).ReadString('\n'))
		e.Eventually("the deploy to begin", func() bool { return e.Exists("deployment/gate") })
		require.NoError(t, output.Close())
		e.SetPods("app=gate", Ready)
		require.EqualError(t, cmd.Wait(), "exit status 1")
		assert.Empty(t, lockHolder(e))
		assert.Equal(t, []string{"1 succeeded", "2 failed"}, revisionsOf(e))
	})
	t.Run("terminal", func(t *testing.T) {
		e := NewPlain(t)
		if signal.Ignored(syscall.SIGHUP) {
			t.Skip("the tests run under nohup")
		}
		p := startStuckDeploy(e)
		p.Signal(syscall.SIGHUP)
		require.Equal(t, 1, p.Wait().Code)
		assert.Empty(t, lockHolder(e))
	})
}

func TestARunawayScriptIsAnError(t *testing.T) {
	e := NewPlain(t)
	result := e.DeployFails(ConfigMap("a") + YAML(`
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
waitRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt: {funcContractV1: {resource.star: "def is_done(resource):\n  return is_done(resource)\nend"}}`))
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "the script was stopped: it recursed too deeply")
}
