package e2e

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKappReplacesWhatKubectlMadeOfAVersionedManifest(t *testing.T) {
	e := New(t).AsKapp()
	app := (ConfigMap("copy") + ConfigMap("namesake") + ConfigMap("theirs")).kappFlag("versioned")
	e.Create("kubectl", ConfigMap("copy").kappFlag("versioned")+ConfigMap("namesake")+ConfigMap("theirs").kappFlag("versioned").Label(kappKey+"app", "1"))
	creates := []string{"copy-ver-1 create", "namesake-ver-1 create", "theirs-ver-1 create"}
	assert.Equal(t, creates, e.kappOps(app, "--patch", "--diff-run"))
	assert.Equal(t, append([]string{"copy delete"}, creates...), e.kappOps(app))
	assert.False(t, e.Exists("configmap/copy"))
	assert.Subset(t, e.Names("configmap"), []string{"namesake", "theirs"})
}

func TestOnlyKappListsAWaitForAnOrphan(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a").Annotate(kappKey+"delete-strategy", "orphan"))
	assert.Equal(t, []string{"orphan"}, e.kappTable("delete", "-a", e.App, "--diff-run").cells("op_strategy", "wait_to"))
	assert.Equal(t, []string{"orphan delete"}, e.AsKapp().kappTable("delete", "-a", e.App, "--diff-run").cells("op_strategy", "wait_to"))
	assert.Contains(t, e.AsKapp().Delete().Stdout, " ^ Resource orphaned")
	assert.Equal(t, []string{"a"}, e.Names("configmap"))
}

func TestKappAsksOnceWhenADeployComesBetween(t *testing.T) {
	e := NewPlain(t).AsKapp()
	e.Deploy(ConfigMap("a", "size", "1"))
	after := func(other Manifest) *Env {
		deploy := sync.OnceFunc(func() { e.Deploy(other, "--patch") })
		return e.Proxy(BeforeWrite(1, deploy)).WithStdin("y\n")
	}

	result := after(ConfigMap("b")).Deploy(ConfigMap("a", "size", "2")+ConfigMap("b"), "--yes=false")
	assert.Equal(t, 1, strings.Count(result.Stdout, "Continue?"))
	assert.Equal(t, "2", e.Field("configmap/a", ".data.size"))

	result = after(ConfigMap("a", "size", "3")).DeployFails(ConfigMap("a", "size", "4")+ConfigMap("b"), "--yes=false")
	e.kappError(result, "Failed to update due to resource conflict (approved diff no longer matches)")
	assert.Regexp(t, `- +size: "3"\n.*\+ +size: "4"`, result.Stderr)
	assert.Equal(t, "3", e.Field("configmap/a", ".data.size"))
}

func TestKappNeedsASubcommand(t *testing.T) {
	e := NewPlain(t)
	e.kappError(e.AsKapp().Fail("app-change"), "Use one of available subcommands: garbage-collect, list")
	assert.Contains(t, e.Run("app-change").Stdout, "Usage:")
}

func TestKappSaysWhereItSeesNoPods(t *testing.T) {
	e := NewPlain(t).AsKapp()
	assert.NotContains(t, e.Deploy(ConfigMap("a")).Stdout, "Pod watching error")
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"})
	assert.Contains(t, user.Deploy(ConfigMap("b")).Stdout, "Pod watching error: pods is forbidden")
	assert.NotContains(t, user.Deploy(ConfigMap("c"), "--logs=false").Stdout, "Pod watching error")
}
