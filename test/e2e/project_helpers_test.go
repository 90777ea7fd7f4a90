package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/deployer/deployer/internal/testcluster"
)

var deployProject = []string{"deploy", "-e", "test", "-y"}

func deployProjectWith(flags ...string) []string { return slices.Concat(deployProject, flags) }

// withContexts gives commands a kubeconfig with these contexts, and no current one.
func withContexts(e *Env, clusters map[string]*testcluster.Cluster) *Env {
	config := api.NewConfig()
	for name, cluster := range clusters {
		one := must(clientcmd.LoadFromFile(cluster.Kubeconfig))
		current := one.Contexts[one.CurrentContext]
		config.Clusters[name], config.AuthInfos[name] = one.Clusters[current.Cluster], one.AuthInfos[current.AuthInfo]
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(e.t.TempDir(), "kubeconfig")
	require.NoError(e.t, clientcmd.WriteToFile(*config, path))
	return e.WithEnv("KUBECONFIG=" + path)
}

// withMainContext names the test's cluster "main".
func withMainContext(e *Env) *Env {
	return withContexts(e, map[string]*testcluster.Cluster{"main": e.Cluster})
}

// writeProject writes a deployer.yaml whose environment "test" is the context "main". An app
// is its name, which is also that of its file NAME.yaml, and then any further keys after a comma.
func writeProject(e *Env, apps ...string) { writeProjectOn(e, "{context: main}", apps...) }

func writeProjectOn(e *Env, clusters string, apps ...string) {
	for i, app := range apps {
		name, _, _ := strings.Cut(app, ",")
		if !strings.Contains(app, "namespace:") {
			app += ", namespace: $NS"
		}
		if !strings.Contains(app, "chart:") && !strings.Contains(app, "kustomize:") {
			app += ", files: [" + name + ".yaml]"
		}
		apps[i] = "{name: " + app + "}"
	}
	e.File("deployer.yaml", Manifest("apiVersion: deployer/v1\nkind: Project\nname: p-$ID\n"+
		"environments: {test: {clusters: ["+clusters+"]}, other: {clusters: [{context: main}]}}\n"+
		"apps: [\n"+strings.Join(apps, ",\n")+"\n]\n"))
}

// projectDocument is what -o json prints of a project.
type projectDocument struct {
	HasChanges bool
	Apps       []struct {
		Context, App, Mode, State string
		Removed                   bool
		Changes                   []struct{ Kind, Name, Op, Accuracy string }
	}
}

func projectJSON(e *Env, result Result) (doc projectDocument) {
	e.t.Helper()
	require.NoError(e.t, json.Unmarshal([]byte(result.Stdout), &doc), result.Stderr)
	return doc
}

// states returns "CONTEXT/APP STATE" for each app.
func (d projectDocument) states() (states []string) {
	for _, app := range d.Apps {
		states = append(states, app.Context+"/"+app.App+" "+app.State)
	}
	return states
}

// secondControlPlane starts an API server without controllers, and returns an Env whose reads go there.
func secondControlPlane(e *Env) *Env {
	dir := filepath.Join(e.t.TempDir(), "cluster")
	cluster := func(args ...string) {
		cmd := exec.Command("../../hack/cluster", append(args, dir)...)
		cmd.Stderr = os.Stderr
		require.NoError(e.t, cmd.Run())
	}
	cluster("up", "--bare")
	e.t.Cleanup(func() { cluster("down") })
	second := e.with(func(e *Env) {
		e.admin = must(testcluster.Open(filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "audit.log")))
	})
	return second.as(testcluster.Admin("user-"+e.ID, e.NS))
}
