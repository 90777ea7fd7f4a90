package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKappAliasesAndFlagsExist(t *testing.T) {
	e := NewPlain(t).AsKapp()
	const (
		global = "yes json column tty color warnings debug kubeconfig kubeconfig-context kubeconfig-yaml kube-api-qps kube-api-burst profile profile-output "
		app    = "app namespace app-namespace "
		file   = "file sort "
		filter = "filter filter-kind filter-ns filter-name filter-kind-name filter-kind-ns filter-kind-ns-name filter-labels filter-age "
		view   = "changes changes-yaml summary run exit-status context line-numbers mask against-last-applied filter anchored "
		apply  = "apply-timeout apply-check-interval apply-concurrency wait-concurrency apply-default-update-strategy apply-ignored apply-exit-status " +
			"wait wait-ignored wait-timeout wait-check-interval wait-resource-timeout exit-early-on-apply-error exit-early-on-wait-error "
		deploy = "patch into-ns map-ns allow-check allow-ns allow-all-ns allow-cluster labels dangerous-allow-empty-list-of-resources " +
			"dangerous-override-ownership-of-existing-resources dangerous-disable-gk-scoping existing-non-labeled-resources-check " +
			"existing-non-labeled-resources-check-concurrency default-label-scoping-rules app-changes-max-to-keep logs logs-all app-metadata-file-output preflight "
		types = "dangerous-ignore-failing-api-services dangerous-scope-to-fallback-allowed-namespaces "
		group = "group namespace app-namespace "
	)
	prefixed := func(prefix, flags string) string {
		return prefix + strings.Join(strings.Fields(flags), " "+prefix) + " "
	}
	diff := prefixed("diff-", view)
	for _, c := range []struct{ spellings, flags string }{
		{"deploy,d,dep", app + file + diff + filter + apply + deploy + types + "prev-app"},
		{"delete", app + diff + filter + apply + types + "prev-app"},
		{"inspect,i,is,insp", app + filter + types + "raw managed-fields status tree"},
		{"list,ls,l", "namespace all-namespaces filter-age filter-labels"},
		{"logs", app + "follow lines container-tag pod-name container-name"},
		{"label", app},
		{"rename", app + "new-name new-namespace"},
		{"app-change list,ac ls,app-changes l,appchange list,appchanges list", app + "before after"},
		{"app-change garbage-collect,ac gc", app + "max"},
		{"app-group deploy,ag d,appgroup dep", group + diff + filter + apply + deploy + prefixed("delete-", apply) + "directory"},
		{"app-group delete", group + diff + apply},
		{"config-map list,cm ls,cfg l,config-maps list,configmap list,configmaps list", app + "values"},
		{"service-account list,sa ls,service-accounts l,serviceaccount list,serviceccounts list", app},
		{"tools inspect,t i", file + filter + "raw"},
		{"tools diff", file + view + "file2"},
		{"tools list-labels,t ls-labels", file + "accessor values"},
	} {
		spellings := strings.Split(c.spellings, ",")
		help := e.Run(strings.Fields(spellings[0] + " --help")...).Stdout
		assert.Contains(t, help, "kapp "+spellings[0])
		for _, flag := range strings.Fields(global + c.flags) {
			assert.Regexp(t, "(?m)^ +(-., )?--"+flag+`[ \[]`, help, spellings[0])
		}
		for _, alias := range spellings[1:] {
			assert.Equal(t, help, e.Run(strings.Fields(alias+" --help")...).Stdout, alias)
		}
	}
	help := e.Run("deploy", "--help").Stdout
	for _, flag := range []string{"apply-check-interval", "wait-check-interval", "wait-concurrency"} {
		assert.Regexp(t, "--"+flag+" .*no effect", help)
	}
}

func TestKappOfflineCommands(t *testing.T) {
	e := New(t).AsKapp().WithEnv("KUBECONFIG=missing")
	assert.Regexp(t, `^kapp version 0\.\d+\.\d+\S*\n$`, e.Run("version").Stdout)
	assert.Equal(t, e.Run("version").Stdout, e.Run("--version").Stdout)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, e.Run("completion", shell).Stdout, "kapp")
	}
	assert.Contains(t, e.Run("deploy-config").Stdout, "kind: Config")
	e.kappError(e.Try("list", "surplus"), "surplus")

	older := e.File("old.yml", ConfigMap("z")+Secret("s", "password", "one")+ConfigMap("gone"))
	newer := e.File("new.yml", ConfigMap("z")+Secret("s", "password", "two")+ConfigMap("a"))
	listing := e.kappTable("tools", "inspect", "-f", older, "-f", newer, "--filter-kind", "ConfigMap")
	assert.Len(t, listing.Tables, 2)
	assert.Equal(t, []string{"gone", "z", "a", "z"}, listing.cells("name"))
	assert.Equal(t, []string{"z", "s", "a"}, e.kappTable("tools", "inspect", "-f", newer, "--sort=false").cells("name"))
	assert.Contains(t, e.Run("tools", "inspect", "-f", newer, "--raw").Stdout, "password: two")
	diff := e.kappTable("tools", "diff", "-f", newer, "--file2", older, "-c")
	assert.Equal(t, []string{"a create", "gone delete", "s update"}, diff.cells("name", "op"))
	assert.Contains(t, strings.Join(diff.Blocks, ""), "password: dHdv")
}

func TestKappListings(t *testing.T) {
	e := New(t).AsKapp()
	rbac := Object("v1", "ServiceAccount", "robot") + Object("rbac.authorization.k8s.io/v1", "Role", "reader") +
		Object("rbac.authorization.k8s.io/v1", "RoleBinding", "reads").
			With("{roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: robot, namespace: $NS}]}")
	e.Deploy(ConfigMap("a", "colour", "red").Label("l$ID", "v")+rbac+Deployment("web", "web:1"), "--labels", "team=t$ID")
	const objects = "namespace name kind owner reconcile_state reconcile_info age"
	for _, c := range []struct{ command, content, keys, row string }{
		{"inspect -a $APP --filter-kind-name ConfigMap/a", "resources", objects, "$NS a ConfigMap kapp ok"},
		{"inspect -a $APP --status --filter-name web", "resources", "namespace name kind status", "$NS web Deployment"},
		{"inspect -a $APP --filter-kind Role --column name,version", "resources", "name version", "reader "},
		{"list", "apps", "name namespaces last_change_successful last_change_age", "$APP $NS true "},
		{"list -A --filter-labels team=t$ID --filter-age 1h-", "apps", "namespace name namespaces last_change_successful last_change_age", "$NS $APP $NS true "},
		{"list --column label", "apps", "label", kappKey + "app="},
		{"app-change list -a $APP --after 2020-01-01", "app changes", "name started_at finished_at successful description", "$APP-change-"},
		{"app-change list -a $APP --column namespaces", "app changes", "namespaces", "$NS"},
		{"config-map list -a $APP", "config map items", "namespace name key", "$NS a colour"},
		{"config-map list -a $APP --values", "config map items", "namespace name key value", "$NS a colour red"},
		{"service-account list -a $APP", "service accounts", "namespace name binding_role_namespace binding role", "$NS robot $NS reads reader"},
	} {
		envelope, keys := e.kappTable(strings.Fields(c.command)...), strings.Fields(c.keys)
		require.Len(t, envelope.cells(), 1, c.command)
		assert.Equal(t, c.content, envelope.Tables[0].Content, c.command)
		assert.Len(t, envelope.Tables[0].Header, len(keys), c.command)
		for _, key := range keys {
			assert.Contains(t, envelope.Tables[0].Rows[0], key, c.command)
		}
		assert.Contains(t, envelope.cells(keys...)[0], e.Expand(c.row), c.command)
		assert.Equal(t, "Succeeded", envelope.Lines[len(envelope.Lines)-1])
	}
	assert.Empty(t, e.kappTable("list", "--filter-age", "1h+").cells())
	assert.Empty(t, e.kappTable("app-change", "list", "-a", e.App, "--before", "2020-01-01T00:00:00Z").cells())
	assert.Contains(t, e.kappTable("tools", "list-labels", "--values").cells("name", "value", "resources"), "l"+e.ID+" v 1")

	assert.Regexp(t, "^"+e.App+"\t"+e.NS+"\ttrue\t\\d+[sm]\t\n$", e.Run("list").Stdout)
	assert.Regexp(t, `^Target cluster 'https://\S+'.*\n\nApps in namespace '`+e.NS+`'\n\nName +Namespaces +Lcs +Lca  \n(?s:.*)\n1 apps\n\nSucceeded\n$`, e.Run("list", "--tty").Stdout)
	assert.Regexp(t, `(?s)Resources in app '`+e.App+`'.* web .*\n\S+ + L web-.*\n\S+ + L\.\. web-.*\n7 resources\n`, e.Run("inspect", "-a", e.App, "-t", "--tty").Stdout)
	raw := e.Run("inspect", "-a", e.App, "--raw", "--filter-name", "a").Stdout
	assert.Contains(t, raw, "colour: red")
	assert.NotRegexp(t, "k14s.io/original|managedFields", raw)
	assert.Contains(t, e.Run("inspect", "-a", e.App, "--raw", "--managed-fields").Stdout, "managedFields")
}

func TestKappRenames(t *testing.T) {
	e := New(t).AsKapp()
	e.Create("test", Namespace("state-$ID"))
	e.WithApp("first").Deploy(ConfigMap("a"))
	label, version := e.Run("label", "-a", "first").Stdout, e.ResourceVersion("configmap/a")
	assert.Empty(t, e.WithApp("second").kappOps(ConfigMap("a"), "--prev-app", "first"))
	assert.Equal(t, []string{"second"}, e.kappTable("list").cells("name"))

	e.Fail("rename", "-a", "second", "-y")
	e.kappError(e.WithStdin("n\n").Try("rename", "-a", "second", "--new-name", "third"), "Stopped")
	e.Run("rename", "-a", "second", "--new-name", "third", "-y")
	assert.Len(t, e.kappTable("app-change", "list", "-a", "third").cells(), 1)
	e.Run("rename", "-a", "third", "--new-namespace", "state-$ID", "-y")
	assert.Equal(t, label, e.Run("label", "-a", "third", "--app-namespace", "state-$ID").Stdout)
	assert.Equal(t, version, e.ResourceVersion("configmap/a"))

	e.Delete("--prev-app", "third", "--app-namespace", "state-$ID")
	assert.False(t, e.Exists("configmap/a"))
	assert.Contains(t, e.Delete().Stdout, e.Expand("App '$APP' (namespace: $NS) does not exist"))
}

func TestAppChangeRecords(t *testing.T) {
	e := New(t).AsKapp()
	changes := func() []string { return e.Names("configmap", kappKey+"is-app-change") }
	e.Deploy(ConfigMap("a"), "--app-changes-max-to-keep", "0", "--app-metadata-file-output", "app.json", "--labels", "a=b")
	assert.Empty(t, changes())
	assert.JSONEq(t, e.Field("configmap/$APP", ".data.spec"), string(must(os.ReadFile(filepath.Join(e.Dir, "app.json")))))
	e.DeployFails(ConfigMap("a"), "--labels", "a=c")
	for _, name := range []string{"b", "c", "d"} {
		e.Deploy(ConfigMap(name), "--app-changes-max-to-keep", "2")
	}
	out := e.Deploy(ConfigMap("d"), "--yes=false").Stdout
	assert.NotRegexp(t, `Continue|----`, out)
	assert.Len(t, changes(), 2)
	assert.Contains(t, e.WithStdin("y\n").Run("app-change", "gc", "-a", e.App, "--max", "1", "--tty").Stdout, "Kept 1, deleted 1 app changes")
	assert.Equal(t, []string{e.kappSpec(e.App).LastChangeName}, changes())
}

func TestAppGroup(t *testing.T) {
	e := New(t).AsKapp()
	e.WithApp("shop-bystander").Deploy(ConfigMap("bystander"))
	e.File("apps/b/app.yml", ConfigMap("b"))
	stale := filepath.Dir(e.File("apps/a/app.yml", ConfigMap("a")))
	deploy := []string{"app-group", "deploy", "-g", "shop", "-d", "apps", "-y"}
	printsInOrder(t, e.Run(deploy...).Stdout, "create configmap/a", "create configmap/b")
	assert.Equal(t, []string{"shop-a", "shop-b"}, e.Names("configmap", kappKey+"app-group=shop"))

	require.NoError(t, os.RemoveAll(stale))
	e.Run(append(deploy, "--delete-wait-timeout", "1m")...)
	assert.Equal(t, []string{"b", "bystander"}, e.membersOf("configmap"))
	e.Run("app-group", "delete", "-g", "shop", "-y")
	assert.Equal(t, []string{"bystander"}, e.membersOf("configmap"))
	assert.Equal(t, []string{"shop-bystander"}, e.Names("configmap", kappKey+"is-app"))
}

func TestKappExitStatuses(t *testing.T) {
	e := New(t).AsKapp()
	for _, c := range []struct {
		flags, says string
		code        int
	}{
		{"--diff-run --diff-exit-status", "diffing with pending changes", 3},
		{"--diff-run --apply-exit-status", "applying with changes", 3},
		{"--apply-exit-status", "applying with changes", 3},
		{"--apply-exit-status", "applying with no changes", 2},
		{"--diff-run --diff-exit-status", "diffing with no pending changes", 2},
	} {
		result := e.DeployFails(ConfigMap("a"), strings.Fields(c.flags)...)
		assert.Equal(t, c.code, result.Code)
		assert.Equal(t, fmt.Sprintf("kapp: Error: Exiting after %s (exit status %d)", c.says, c.code), strings.TrimSpace(result.Stderr))
	}
	unready := Deployment("web", "web:1").Pods(Unready)
	e.Deploy(unready, "--wait=false", "--diff-exit-status")
	assert.Equal(t, 3, e.DeployFails(unready, "--diff-run", "--diff-exit-status").Code, "a wait counts")
	assert.Equal(t, 3, e.Fail("delete", "-a", e.App, "-y", "--apply-exit-status").Code)
}

func TestKappEnvironment(t *testing.T) {
	e := New(t).AsKapp()
	e.Create("test", Namespace("env-$ID"))
	lost := e.WithEnv("KUBECONFIG=missing", "KAPP_NAMESPACE=env-"+e.ID)
	lost.WithEnv("KAPP_KUBECONFIG=" + e.Cluster.Kubeconfig).Deploy(ConfigMap("a"))
	assert.True(t, e.Exists("env-$ID/configmap/a"))
	inline := lost.WithEnv("KAPP_KUBECONFIG_YAML="+string(must(os.ReadFile(e.Cluster.Kubeconfig))), "KAPP_KUBECONFIG_CONTEXT=missing")
	assert.Equal(t, []string{e.App}, inline.kappTable("list").cells("name"))
	assert.Empty(t, inline.kappTable("list", "-n", e.NS).cells("name"))
	e.kappError(e.WithEnv("KAPP_KUBECONFIG_CONTEXT=missing").Try("list"), "missing")

	coloured := e.WithEnv("FORCE_COLOR=1")
	assert.Contains(t, coloured.Deploy(ConfigMap("b"), "-c", "--diff-run").Stdout, "\x1b[")
	assert.NotContains(t, coloured.Deploy(ConfigMap("b"), "-c", "--diff-run", "--color=false").Stdout, "\x1b[")
	assert.Contains(t, e.Run("list", "--tty", "--debug", "--profile", "cpu", "--kube-api-qps", "50").Output(), "/configmaps")
	assert.FileExists(t, filepath.Join(e.Dir, "profile.pprof"))
}

func TestNamespaceMappingAndAllowCheck(t *testing.T) {
	e := New(t).AsKapp()
	e.Create("test", Namespace("to-$ID"))
	role := Object("rbac.authorization.k8s.io/v1", "ClusterRole", "r-$ID").In("ignored")
	places := func(m Manifest, flags ...string) []string {
		return e.kappTable(e.DeployArgs(m, append(flags, "--diff-run")...)...).cells("namespace")
	}
	app, to := ConfigMap("a")+ConfigMap("b").In("from"), "to-"+e.ID
	assert.Equal(t, []string{"(cluster)", to, to}, places(app+role, "--into-ns", to))
	assert.Equal(t, []string{e.NS, to}, places(app, "--map-ns", "from="+to, "--map-ns", "$NS=$NS"))
	e.kappError(e.DeployFails(app, "--map-ns", "from="+to), "Expected to find mapped namespace for '$NS'")

	outside := "Validation errors: - Resource 'configmap/a (v1) namespace: to-$ID' is outside of allowed namespaces"
	e.kappError(e.DeployFails(ConfigMap("a").In(to), "--allow-check"), outside)
	e.kappError(e.DeployFails(ConfigMap("a").In(to), "--allow-check", "--allow-all-ns", "--allow-ns", "x"), outside)
	e.DeployFails(role, "--allow-check", "--allow-all-ns")
	e.Deploy(app+role, "--allow-check", "--allow-cluster", "--into-ns", to)
	e.Deploy(ConfigMap("a").In(to), "--allow-check", "--allow-all-ns", "--allow-cluster")
	assert.Equal(t, []string{"a"}, e.Names(to+"/configmap"))
}

func TestKappFilters(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("edited") + Secret("gone"))
	app := ConfigMap("edited", "a", "b") + ConfigMap("new").Label("fresh", "yes")
	for flags, want := range map[string]string{
		"--filter-name gone,new":                                            "gone new",
		"--filter-ns $NS --filter-name *ed":                                 "edited",
		"--filter-kind-ns ConfigMap/$NS":                                    "edited new",
		"--filter-kind-ns-name ConfigMap/$NS/new":                           "new",
		"--filter-labels fresh=yes":                                         "new",
		`--filter {"not":{"resource":{"names":["new"]}}} --filter-name new`: "edited gone",
		`--diff-filter {"ops":["add","delete"]}`:                            "gone new",
		`--diff-filter {"existingResource":{"kinds":["ConfigMap"]}}`:        "edited",
	} {
		assert.Equal(t, want, strings.Join(e.kappTable(e.DeployArgs(app, strings.Fields(flags+" --diff-run")...)...).cells("name"), " "), flags)
	}
	e.Deploy(app, "--diff-filter", `{"ops":["add"]}`)
	assert.Equal(t, []string{"edited update", "gone delete"}, e.kappOps(app))
}

func TestObjectsThatOnlyCarryTheLabel(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a"))
	e.Create("controller", (ConfigMap("child")+Secret("child")).Label(kappKey+"app", e.kappSpec(e.App).LabelValue))
	assert.Empty(t, e.kappOps(ConfigMap("a")))
	assert.Equal(t, []string{"child delete"}, e.kappOps(ConfigMap("a"), "--apply-ignored"))
	assert.True(t, e.Exists("secret/child"))
	e.Deploy(ConfigMap("a"), "--apply-ignored", "--dangerous-disable-gk-scoping")
	assert.False(t, e.Exists("secret/child"))
}

func TestKappSearchFlags(t *testing.T) {
	e := New(t).AsKapp()
	e.Create("test", ConfigMap("taken", "by", "them"))
	e.DeployFails(ConfigMap("taken"), "--existing-non-labeled-resources-check=false", "--ssa=false")
	assert.Equal(t, "them", e.Field("configmap/taken", ".data.by"))
	e.Deploy(ConfigMap("a"))
	lists := e.Record(func() { e.Deploy(ConfigMap("b"), "--dangerous-scope-to-fallback-allowed-namespaces") }).Verb("list").To("configmaps")
	require.NotEmpty(t, lists)
	for _, list := range lists {
		// Other apps' records are looked for anywhere, as kapp does to name an owner.
		if !strings.Contains(list.URI, "is-app&") {
			assert.Equal(t, e.NS, list.Namespace, list.URI)
		}
	}
	e.Deploy("", "--dangerous-allow-empty-list-of-resources")
	assert.Empty(t, e.membersOf("configmap"))
}

func TestKappAndAFailingAPIGroup(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a") + Object("rbac.authorization.k8s.io/v1", "Role", "r"))
	failing := e.Proxy(func(c *Call) {
		if strings.HasSuffix(c.URL.Path, "/roles") {
			c.Answer(http.StatusServiceUnavailable)
		}
	})
	const ignore = "--dangerous-ignore-failing-api-services"
	e.kappError(failing.Try("delete", "-a", e.App, "-y"), ignore)
	assert.True(t, e.Exists("configmap/a"))
	failing.Delete(ignore)
	assert.Empty(t, e.Names("configmap"))
}
