package e2e

import (
	"crypto/rand"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Try runs deployer, whatever its exit code. If the test fails, it logs the
// output of all its commands.
func (e *Env) Try(args ...string) Result {
	e.t.Helper()
	return e.Start(args...).Wait()
}

// Run runs deployer, which must succeed.
func (e *Env) Run(args ...string) Result {
	e.t.Helper()
	return e.succeeded(e.Try(args...))
}

// Fail runs deployer, which must fail.
func (e *Env) Fail(args ...string) Result {
	e.t.Helper()
	result := e.Try(args...)
	require.NotZero(e.t, result.Code, "the command should have failed")
	return result
}

func (e *Env) succeeded(result Result) Result {
	e.t.Helper()
	require.Zero(e.t, result.Code, "the command failed: %s", result.Stderr)
	return result
}

// DeployArgs returns the arguments that deploy a manifest without a prompt.
func (e *Env) DeployArgs(m Manifest, flags ...string) []string {
	e.t.Helper()
	return append([]string{"deploy", "-a", e.App, "-f", e.input(m), "-y"}, flags...)
}

// input saves a manifest as app.yaml, in a folder of its own for commands that run at once.
func (e *Env) input(m Manifest) string {
	e.t.Helper()
	name := filepath.Join("input-"+rand.Text()[:8], "app.yaml")
	e.File(name, m)
	return name
}

// Deploy deploys a manifest as the app, which must succeed.
func (e *Env) Deploy(m Manifest, flags ...string) Result {
	e.t.Helper()
	return e.Run(e.DeployArgs(m, flags...)...)
}

// DeployFails deploys a manifest as the app, which must fail.
func (e *Env) DeployFails(m Manifest, flags ...string) Result {
	e.t.Helper()
	return e.Fail(e.DeployArgs(m, flags...)...)
}

// Diff runs `diff -c --exit-code`, which must end with 0 (no changes) or 2 (changes).
func (e *Env) Diff(m Manifest, flags ...string) Result {
	e.t.Helper()
	result := e.Try(append([]string{"diff", "-a", e.App, "-f", e.input(m), "-c", "--exit-code"}, flags...)...)
	require.Contains(e.t, []int{0, 2}, result.Code, "the diff failed: %s", result.Stderr)
	return result
}

// NoDiff requires that the manifest's diff is empty.
func (e *Env) NoDiff(m Manifest, flags ...string) {
	e.t.Helper()
	result := e.Diff(m, flags...)
	require.Zero(e.t, result.Code, "the diff is not empty:\n%s", result.Stdout)
}

// Delete deletes the app, which must succeed.
func (e *Env) Delete(flags ...string) Result {
	e.t.Helper()
	return e.Run(append([]string{"delete", "-a", e.App, "-y"}, flags...)...)
}

// Kubectl runs the kubectl on PATH, which must succeed. It finds deployer as a plugin.
func (e *Env) Kubectl(args ...string) Result {
	e.t.Helper()
	return e.succeeded(e.start("kubectl", args).Wait())
}

// Helm runs the helm on PATH, which must succeed.
func (e *Env) Helm(args ...string) Result {
	e.t.Helper()
	return e.succeeded(e.StartHelm(args...).Wait())
}

// StartHelm runs the helm on PATH in the background.
func (e *Env) StartHelm(args ...string) *Process {
	e.t.Helper()
	home := e.t.TempDir()
	isolated := e.WithEnv("HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	return isolated.start("helm", args)
}

// Chart writes a Helm chart with one template and returns its folder.
func (e *Env) Chart(template Manifest) string {
	e.t.Helper()
	e.File("chart/templates/all.yaml", template)
	return filepath.Dir(e.File("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"))
}
