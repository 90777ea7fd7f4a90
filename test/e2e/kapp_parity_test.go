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

func TestASuffixedRecordStaysMarkedUnderANewName(t *testing.T) {
	e := NewPlain(t).AsKapp()
	e.WithApp("old").WithEnv("KAPP_FQ_CONFIGMAP_NAMES=true").Deploy(ConfigMap("a"))
	assert.Contains(t, e.Get("configmap/old.apps.k14s.io").GetAnnotations(), kappKey+"is-configmap-migrated")
	e.Deploy(ConfigMap("a"), "--prev-app", "old")
	assert.Equal(t, []string{e.App + ".apps.k14s.io"}, e.Names("configmap", kappKey+"is-app"))
}

func kappOverlay(overlay string) Manifest {
	const head = "#@ load(\"@ytt:data\", \"data\")\n#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.all\n#@overlay/match-child-defaults missing_ok=True\n---\n"
	return kappConfig("rebaseRules: [{resourceMatchers: [{allMatcher: {}}], ytt: {overlayContractV1: {overlay.yml: %q}}}]", head+overlay)
}

func TestAnOverlayReadsTheHistoryFromTheSecondDeployOn(t *testing.T) {
	e := NewPlain(t).AsKapp()
	app := ConfigMap("a", "k", "v") + kappOverlay("data:\n  writer: #@ data.values.existing.metadata.managedFields[0].manager\n")
	assert.Equal(t, []string{"a create"}, e.kappOps(app))
	assert.Equal(t, []string{"a update"}, e.kappOps(app))
	assert.Equal(t, "deployer", e.Field("configmap/a", ".data.writer"))
	assert.Empty(t, e.kappOps(app))
}

// kapp-controller deploys a package repository this way, since two may hold the same package.
func TestACreateFallsBackOnAnotherAppsObjectOnlyByConsent(t *testing.T) {
	e := NewPlain(t).AsKapp()
	app := ConfigMap("a").Annotate(kappKey+"create-strategy", "fallback-on-update-or-noop")
	owner := func() string { return e.Get("configmap/a").GetLabels()[kappKey+"app"] }
	e.WithApp("first").Deploy(app)
	const blind, consent = "--existing-non-labeled-resources-check=false", "--dangerous-override-ownership-of-existing-resources"

	e.kappError(e.DeployFails(app, blind), `configmaps "a" already exists`)
	e.Deploy(app+kappOverlay("metadata: {annotations: {kapp.k14s.io/noop: ''}}"), blind, consent)
	assert.Equal(t, e.kappSpec("first").LabelValue, owner())
	e.Deploy(app, blind, consent)
	assert.Equal(t, e.kappSpec(e.App).LabelValue, owner())
}

func TestKappDiffsShowManifests(t *testing.T) {
	e := NewPlain(t).AsKapp()
	app := func(port int, key string) Manifest {
		return Service("web").With("spec: {ports: [{port: %d}]}", port) + Secret("s", key, "v").kappFlag("versioned")
	}
	e.Deploy(app(80, "a"))
	shown := e.Deploy(app(81, "b"), "-c", "--diff-run", "--diff-context", "0").Stdout
	assert.Contains(t, shown, "port: 81")
	assert.NotRegexp(t, "targetPort|Opaque", shown)

	e.Patch("person", "service/web", "metadata: {annotations: {by: hand}}")
	assert.Regexp(t, `(?s)- +by: hand.*- +sessionAffinity: None`, e.Deploy(app(80, "a"), "-c", "--diff-run").Stdout)
}

func TestANewVersionCarriesItsRenewalTime(t *testing.T) {
	e := NewPlain(t).AsKapp()
	app := func(duration string) Manifest {
		return ConfigMap("a").kappFlag("versioned").Annotate(kappKey+"renew-duration", duration)
	}
	e.Deploy(app("1ns"))
	assert.Equal(t, []string{"a-ver-2 create"}, e.kappOps(app("1ns")))
	assert.Contains(t, e.Get("configmap/a-ver-2").GetAnnotations(), kappKey+"last-renewed-time")
}

func TestKappFiltersChildrenToo(t *testing.T) {
	e := NewPlain(t).AsKapp()
	e.Deploy(Deployment("web", "web:1"))
	rows := e.kappTable("delete", "-a", e.App, "-y", "--diff-filter", `{"existingResource": {"kinds": ["Deployment", "Pod"]}}`).cells("kind")
	assert.ElementsMatch(t, []string{"Deployment", "Pod"}, rows)
	assert.True(t, e.Exists("configmap/$APP"))
}

func TestKappPrintsWhatAWaitRuleSays(t *testing.T) {
	e := NewPlain(t).AsKapp()
	rule := func(answer string) Manifest {
		return kappConfig("waitRules: [{resourceMatchers: [{allMatcher: {}}], ytt: {funcContractV1: {resource.star: %q}}}]",
			"def is_done(resource):\n  return "+answer+"\nend\n")
	}
	failed := e.DeployFails(ConfigMap("a") + rule(`{"done": True, "successful": False, "message": "no (really)"}`))
	assert.Contains(t, failed.Stdout, " ^ no (really)\n")
	late := e.DeployFails(ConfigMap("a")+rule(`{"done": False, "unblockChanges": True, "message": "soon"}`), "--wait-timeout", "1s")
	assert.Contains(t, late.Stdout, " ^ Allowing blocked changes to proceed: soon\n")
}

func TestThePlainCopyOfAVersionedObjectStaysAsItWasWritten(t *testing.T) {
	e := NewPlain(t).AsKapp()
	app := ConfigMap("a").kappFlag("versioned", "versioned-keep-original")
	e.Deploy(app)
	assert.Contains(t, e.Get("configmap/a").GetAnnotations(), kappKey+"versioned")
	e.Patch("test", "configmap/a", "metadata: {annotations: {kapp.k14s.io/versioned: null}}")
	assert.Empty(t, e.kappOps(app))
}

func TestKappNamesAConditionWithoutItsReason(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(Deployment("web", "web:1").Pods(Unready), "--default-label-scoping-rules", "--wait=false")
	info := func(e *Env) string {
		cells := e.kappTable("inspect", "-a", e.App, "--filter-kind", "Pod").cells("reconcile_info")
		return strings.Join(strings.Fields(strings.Join(cells, " ")), " ")
	}
	e.Eventually("the pod to run", func() bool { return strings.HasPrefix(info(e), "Condition Ready is not True (False): ") })
	assert.Equal(t, "Condition Ready is not True (False)", info(e.AsKapp()))
}
