package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// isolate moves a test to a folder of sample files, and away from any cluster.
func isolate(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("KUBECONFIG", filepath.Join(dir, "none"))
	for _, name := range []string{
		"DEPLOYER_SSA", "FORCE_COLOR", "KAPP_NAMESPACE", "KAPP_KUBECONFIG", "KAPP_KUBECONFIG_CONTEXT", "KAPP_KUBECONFIG_YAML",
		"KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT",
	} {
		t.Setenv(name, "")
	}
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key, namespace: ns}\ndata: {password: VALUE}\n"
	for name, value := range map[string]string{"old.yml": "b2xk", "new.yml": "bmV3", "a,b.yml": "bmV3"} {
		require.NoError(t, os.WriteFile(name, []byte(strings.Replace(secret, "VALUE", value, 1)), 0o600))
	}
}

func runLine(t *testing.T, line string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = Run(t.Context(), strings.Fields(line), strings.NewReader(""), &out, &errs)
	return code, out.String(), errs.String()
}

func TestUsageErrors(t *testing.T) {
	isolate(t)
	for line, want := range map[string]string{
		"deploy -f new.yml": "pass it with -a",
		"deploy -a x":       "--file (-f)",
		"deploy -a x -f new.yml --ssa --diff-against-last-applied=true":      "--ssa and --diff-against-last-applied",
		"diff -a x -f new.yml --ssa-force --diff-against-last-applied=false": "--ssa and --diff-against-last-applied",
		"deploy -a x -f new.yml --ssa-force --ssa=false":                     "--ssa-force implies --ssa",
		"deploy -a x -f new.yml --max-deletes -1":                            "0 or more",
		"deploy -a x -f new.yml --map-ns a":                                  "KEY=VALUE",
		"deploy -a x -f new.yml --preflight Nope":                            "Nope",
		"deploy --plan p -f new.yml":                                         "--file cannot be used with --plan",
		"deploy --plan p --adopt":                                            "--adopt cannot be used with --plan",
		"deploy web":                                                         "takes no arguments",
		"diff -a x -f new.yml --file2 old.yml":                               "--file2",
		"list -o markdown":                                                   "choose from text, json",
		"list -o json --json":                                                "--json and --output",
		"list --nope":                                                        "See 'deployer list --help'",
		"list":                                                               "Found no kubeconfig",
		"list --kubeconfig gone":                                             "gone does not exist",
		"rollback -a x --to 0":                                               "revision number",
		"rename -a x":                                                        "--new-name",
		"logs -a x --lines 0":                                                "--lines",
		"app-change list -a x --after yesterday":                             "expected a time",
		"app-change nope":                                                    "unknown command",
		"app-group deploy -g x -d .":                                         "has no subfolders",
		"completion csh":                                                     "invalid argument",
		"version --profile nope":                                             "unknown profile",
	} {
		code, stdout, stderr := runLine(t, "deployer "+line)
		assert.Equal(t, 1, code, line)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, "deployer: Error: ", line)
		assert.Contains(t, stderr, want, line)
	}
}

func TestCommandsWithoutACluster(t *testing.T) {
	isolate(t)
	tests := []struct {
		line       string
		code       int
		has, lacks string
	}{
		{"deployer diff -f new.yml --file2 old.yml --ssa -y -c", 0, "@@ update secret/key (v1) namespace: ns @@", "bmV3"},
		{"deployer diff -f new.yml --file2 old.yml --diff-mask=false", 0, "data.password: b2xk → bmV3", "not shown"},
		{"deployer diff -f new.yml --file2 old.yml --exit-code", 2, "1 update", "Error"},
		{"deployer diff -f a,b.yml --file2 new.yml --exit-code", 0, "No changes", "@@"},
		{"deployer diff -f new.yml --file2 old.yml -o json", 0, `"hasChanges": true`, "Changes\n"},
		{"deployer tools diff -f new.yml --file2 old.yml -c --context 0", 0, "value not shown", "kind: Secret"},
		{`deployer tools diff -f new.yml --file2 old.yml --filter {"ops":["add"]}`, 0, "No changes", "key"},
		{"kapp tools diff -f new.yml --file2 old.yml -c", 0, "password: bmV3", "@@"},
		{"kapp t diff -f new.yml --file2 old.yml --run --exit-status", 3, "pending changes (exit status 3)", "Succeeded"},
		{"kapp t diff -f new.yml --file2 new.yml --run --exit-status", 2, "no pending changes (exit status 2)", "Succeeded"},
		{"deployer tools inspect -f new.yml --raw", 0, "value not shown", "bmV3"},
		{"kapp tools inspect -f new.yml --raw", 0, "password: bmV3", "Succeeded"},
		{"kapp tools inspect -f old.yml,new.yml --tty", 0, "Resources in file 'new.yml'", "bmV3"},
		{"deployer tools inspect -f new.yml --filter-kind Pod", 0, "", "key"},
		{"deployer deploy-config", 0, "rebaseRules:", "Succeeded"},
		{"deployer --version", 0, "deployer version ", "Succeeded"},
		{`C:\bin\KAPP.exe version --tty`, 0, "kapp version 0.", "Error"},
		{"/bin/kubectl-deployer deploy --help", 0, "kubectl deployer deploy [flags]", "Error"},
		{"kubectl_complete-deployer diff -o m", 0, "markdown\nmermaid\n", "Error"},
		{"deployer completion zsh", 0, "#compdef deployer", "Succeeded"},
	}
	for _, test := range tests {
		code, stdout, stderr := runLine(t, test.line)
		assert.Equal(t, test.code, code, test.line)
		assert.Contains(t, stdout+stderr, test.has, test.line)
		assert.NotContains(t, stdout+stderr, test.lacks, test.line)
	}
}
