package e2e

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// asController runs a command as kapp-controller does: with an inline kubeconfig whose address comes from the environment.
func (e *Env) asController(input Manifest, args ...string) Result {
	e.t.Helper()
	server := must(url.Parse(e.Cluster.Config.Host))
	kubeconfig := strings.ReplaceAll(string(must(os.ReadFile(e.Cluster.Kubeconfig))), server.Host, "${KAPP_KUBERNETES_SERVICE_HOST_PORT}")
	return e.Plain().AsKapp().WithStdin(input).
		WithEnv("KAPP_KUBECONFIG_YAML="+kubeconfig, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port()).
		Run(slices.Concat(args, []string{"--app", "shop.app", "--namespace", e.NS, "--app-namespace", e.NS, "--kubeconfig=" + os.DevNull, "--yes"})...)
}

// The options that an App may pass on, beside those for one command.
const (
	controllerOptions = `--debug=false --json=false --tty=true --kube-api-qps=50 --kube-api-burst=100
		--dangerous-ignore-failing-api-services=false --dangerous-scope-to-fallback-allowed-namespaces=true`
	controllerChangeOptions = controllerOptions + ` --diff-changes=true --diff-context=3 --diff-line-numbers=false --diff-mask=true
		--diff-run=false --diff-summary=true --diff-anchored=true --apply-check-interval=1s --apply-concurrency=2 --apply-ignored=false
		--apply-default-update-strategy=fallback-on-replace --apply-timeout=5m --exit-early-on-apply-error=false --wait=true
		--wait-check-interval=1s --wait-concurrency=2 --wait-ignored=true --wait-timeout=1m --exit-early-on-wait-error=false`
)

func TestTheCallsOfKappController(t *testing.T) {
	e, mode := New(t), "last-applied"
	e.Plain().AsKapp().WithApp("shop-ctrl").Deploy(ConfigMap("old"))
	if SSA {
		e, mode = e.WithEnv("DEPLOYER_SSA=true"), "ssa"
	}
	metadata := filepath.Join(e.Dir, "metadata.yml")
	deploy := slices.Concat([]string{"deploy", "--app-metadata-file-output", metadata, "--prev-app", "shop-ctrl", "-f", "-"},
		strings.Fields(controllerChangeOptions+` --app-changes-max-to-keep=5 --logs=false --logs-all=false --labels=team=web --patch=false
		--existing-non-labeled-resources-check=true --existing-non-labeled-resources-check-concurrency=6`))

	assert.Contains(t, e.asController(ConfigMap("new"), deploy...).Stdout, " ---- applying ")
	assert.Equal(t, []string{"new"}, e.membersOf("configmap"))
	assert.Equal(t, mode, e.Get("configmap/shop.app").GetAnnotations()["deployer/mode"])
	assert.NoError(t, os.Remove(metadata))
	assert.NotContains(t, e.asController(ConfigMap("new"), deploy...).Stdout, " ---- applying ")
	assert.JSONEq(t, e.Field("configmap/shop.app", ".data.spec"), string(must(os.ReadFile(metadata))))

	inspect := append([]string{"inspect", "--filter", `{"not":{"resource":{"kinds":["PodMetrics"]}}}`, "--tty"}, strings.Fields(controllerOptions)...)
	assert.Regexp(t, `new +ConfigMap +kapp +ok`, e.asController("", inspect...).Stdout)
	e.asController("", append([]string{"delete", "--prev-app", "shop-ctrl"}, strings.Fields(controllerChangeOptions)...)...)
	assert.Empty(t, e.Names("configmap"))
}
