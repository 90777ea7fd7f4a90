package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// leaves returns the commands that hold no others.
func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	if !cmd.HasSubCommands() {
		return []*cobra.Command{cmd}
	}
	for _, child := range cmd.Commands() {
		all = append(all, leaves(child)...)
	}
	return all
}

func TestEveryCommandHonoursTheEnvironmentOrRefusesIt(t *testing.T) {
	isolate(t)
	var strayed atomic.Int64
	staging := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		strayed.Add(1)
		http.NotFound(w, r)
	}))
	defer staging.Close()
	production := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer production.Close()
	require.NoError(t, os.WriteFile("config", fmt.Appendf(nil, `
clusters: [{name: s, cluster: {server: %q}}, {name: p, cluster: {server: %q}}]
contexts: [{name: staging, context: {cluster: s}}, {name: europe, context: {cluster: p}}]
current-context: staging`, staging.URL, production.URL), 0o600))
	require.NoError(t, os.WriteFile(defaultProjectFile, []byte(`{apiVersion: deployer/v1, kind: Project, name: p,
  environments: {production: {clusters: [{context: europe, id: other}]}}, apps: [{name: web, files: [new.yml]}]}`), 0o600))
	t.Setenv("KUBECONFIG", "config")

	honoured := 0
	for _, cmd := range leaves(Commands()) {
		fails := func(flags, want string) {
			line := cmd.CommandPath() + " " + flags
			if cmd.Name() == "export" {
				line += " --to-helm"
			}
			code, _, stderr := runLine(t, line)
			assert.Equal(t, 1, code, line)
			assert.Contains(t, stderr, want, line)
			assert.Zero(t, strayed.Swap(0), line)
		}
		switch {
		case cmd.Flags().Lookup("env") == nil:
			fails("-e production", "unknown shorthand flag")
			if cmd.Annotations[wholeProject] == "" {
				fails("--project deployer.yaml", "unknown flag")
			}
		case cmd.Name() == "init": // Its -e names the environment to write.
			fails("-e a -e b", "--env was given 2 times")
		case cmd.CommandPath() == "deployer values": // It asks no cluster.
			fails("-a web -e production", "The app web has no chart")
			fails("-a web -e production --context staging", `unknown context "staging"`)
		default:
			honoured++
			fails("-a web -e production", "context europe")
			fails("-a web -e nonsense", `unknown environment "nonsense"`)
			fails("-a web -e production -e production", "--env was given 2 times")
			fails("-a web -e production --project a --project b", "--project was given 2 times")
			fails("-a web -e production --project gone.yaml", "gone.yaml")
			fails("-a web --project deployer.yaml", "Expected an environment")
			fails("-a web -e production --context staging", `unknown context "staging"`)
			fails("-a web -e production --kubeconfig-context staging", `unknown context "staging"`)
			fails("-a web -e production --kubeconfig gone", "gone does not exist")
			fails("-a web -e production --cluster s", "--cluster cannot be used with a project")
			fails("-a web -e production --server "+staging.URL, "--server cannot be used with a project")
		}
	}
	assert.Greater(t, honoured, 15)

	for flags, want := range map[string]string{"--all -A": "--all-namespaces cannot be used with a project", "--all": "name it with -a"} {
		_, _, stderr := runLine(t, "deployer import -e production --remove-helm-record -y "+flags)
		assert.Contains(t, stderr, want)
	}
	runLine(t, "deployer __complete rollback -e production -a web --to=")
	assert.Zero(t, strayed.Load())
}

func TestACommandForAWholeProjectCannotUseTheCurrentContext(t *testing.T) {
	s, _, _ := parse(t, asDeployer, "-e=production")
	require.ErrorIs(t, s.connect(t.Context()), errNotThroughProject)
}
