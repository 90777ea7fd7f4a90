package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

func TestCompletionKnowsAppsNamespacesAndRevisions(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a", "k", "1"))
	e.Deploy(ConfigMap("a", "k", "2"))
	assert.Contains(t, e.Run("__complete", "inspect", "-a", "").Stdout, e.App)
	assert.Contains(t, e.Run("__complete", "list", "-n", "").Stdout, e.NS)
	assert.Regexp(t, `(?m)^1\t`, e.Run("__complete", "rollback", "-a", e.App, "--to", "").Stdout)
}

func TestWorksAsKubectlPlugin(t *testing.T) {
	e := NewPlain(t)
	e.Kubectl("deployer", "deploy", "-a", e.App, "-y", "-f", e.File("app.yml", ConfigMap("a")))
	assert.True(t, e.Exists("configmap/a"))
	assert.Contains(t, e.Kubectl("deployer", "deploy", "--help").Stdout, "kubectl deployer deploy -a")
}

// editedKubeconfig writes a copy of the Env's kubeconfig and returns its path.
func editedKubeconfig(t *testing.T, e *Env, edit func(config *api.Config, current *api.Context)) string {
	config, err := clientcmd.LoadFromFile(e.Cluster.Kubeconfig)
	require.NoError(t, err)
	edit(config, config.Contexts[config.CurrentContext])
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

func TestContextChoosesClusterAndNamespace(t *testing.T) {
	e := New(t)
	path := editedKubeconfig(t, e, func(config *api.Config, current *api.Context) {
		config.Contexts["wanted"], config.CurrentContext = current, "elsewhere"
		config.Contexts["elsewhere"] = &api.Context{Cluster: "none"}
	})
	e.DeployFails(ConfigMap("a"), "--kubeconfig", path)
	e.Deploy(ConfigMap("a"), "--kubeconfig", path, "--context", "wanted")
	e.NoDiff(ConfigMap("a"), "--kubeconfig", path, "--kubeconfig-context", "wanted")
	assert.True(t, e.Exists("configmap/a"))
}

func TestImpersonation(t *testing.T) {
	e := New(t)
	assert.Contains(t, e.DeployFails(ConfigMap("a"), "--as", "nobody", "--as-group", "none").Stderr, "nobody")
	assert.Empty(t, e.Names("configmap"))
}

func TestExecCredentialPlugin(t *testing.T) {
	e := New(t)
	if e.Cluster.Config.BearerToken == "" {
		t.Skip("the cluster's kubeconfig has no token for a plugin to hand out")
	}
	credential := fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": %q}}`, e.Cluster.Config.BearerToken)
	file := filepath.Join(e.Dir, "credential.json")
	require.NoError(t, os.WriteFile(file, []byte(credential), 0o600))
	path := editedKubeconfig(t, e, func(config *api.Config, current *api.Context) {
		config.AuthInfos[current.AuthInfo] = &api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "cat", Args: []string{file}, InteractiveMode: api.IfAvailableExecInteractiveMode,
		}}
	})
	e.WithStdin(ConfigMap("a")).Run("deploy", "-a", e.App, "-f", "-", "-y", "--kubeconfig", path)
	assert.True(t, e.Exists("configmap/a"))
}
