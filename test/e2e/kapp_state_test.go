package e2e

import (
	"crypto/md5" //nolint:gosec // kapp's format
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (e *Env) kappFixture(name, labelValue string) Manifest {
	e.t.Helper()
	text := strings.ReplaceAll(e.Expand(string(must(os.ReadFile("testdata/kapp/"+name)))), "$VALUE", labelValue)
	return YAML("%s", regexp.MustCompile(`\$MD5\(.*?\)`).ReplaceAllStringFunc(text, func(call string) string {
		return fmt.Sprintf("v1.%x", md5.Sum([]byte(call[len("$MD5("):len(call)-1]))) //nolint:gosec // kapp's format
	}))
}

func kappIdentity(o *unstructured.Unstructured) string {
	return fmt.Sprintf("v1;%s/%s/%s/%s;%s", o.GetNamespace(), o.GroupVersionKind().Group, o.GetKind(), o.GetName(), o.GetAPIVersion())
}

// madeByKapp restores an app that kapp stored, and returns its label's value.
func (e *Env) madeByKapp(record string) string {
	e.t.Helper()
	value := strconv.FormatInt(time.Now().UnixNano(), 10)
	e.Create("kapp", e.kappFixture(record, value))
	e.Create("kapp", e.kappFixture("stored.yaml", value))
	return value
}

func TestAppMadeByKapp(t *testing.T) {
	t.Parallel()
	modes := []string{"--diff-against-last-applied=true", "--diff-against-last-applied=false"}
	if SSA {
		modes = []string{"--ssa"}
	}
	for _, mode := range modes {
		for _, c := range []struct{ program, fixture, record string }{
			{"kapp", "record.yaml", "$APP"}, {"deployer", "record.yaml", "$APP"},
			{"kapp", "record-old.yaml", "$APP.apps.k14s.io"}, {"deployer", "record-old.yaml", "$APP.apps.k14s.io"},
		} {
			t.Run(c.program+" "+c.fixture+" "+mode, func(t *testing.T) {
				e := New(t)
				if c.program == "kapp" {
					e = e.AsKapp()
				}
				value := e.madeByKapp(c.fixture)
				pods, claims := e.runningPods(), e.Field("statefulset/db", ".spec")
				input := e.kappFixture("manifests.yaml", "")

				ops := e.kappOps(input, mode)
				assert.Contains(t, ops, "retired delete")
				if mode == "--diff-against-last-applied=true" {
					assert.Equal(t, []string{"retired delete"}, ops)
				}
				assert.False(t, e.Exists("role/retired"))

				edited := Manifest(strings.NewReplacer(", spare: unused", "", "tier: front", "zone: a").Replace(string(input)))
				e.Deploy(edited, mode)
				assert.NotContains(t, e.Get("deployment/web").GetLabels(), "tier")
				assert.JSONEq(t, `{"password": "aHVudGVyMg=="}`, e.Field("secret/login", ".data"))
				assert.NotContains(t, e.Field("secret/login", ".metadata.annotations"), "hunter2")
				assert.Equal(t, pods, e.runningPods())
				assert.Equal(t, claims, e.Field("statefulset/db", ".spec"))
				assert.Len(t, e.servedPods("web"), 1)
				assert.Equal(t, []string{"settings-ver-3"}, e.membersOf("configmap"))
				assert.Equal(t, []string{e.Expand(c.record)}, e.Names("configmap", kappKey+"is-app", "team=web"))
				assert.Equal(t, value, e.kappSpec(c.record).LabelValue)
				changes := e.kappTable("app-change", "list", "-a", e.App).cells("description")
				require.Len(t, changes, 3)
				assert.Equal(t, "update: Op: 1 create, 0 delete, 1 update, 0 noop, 0 exists / Wait to: 2 reconcile, 0 delete, 0 noop", changes[2])

				e.Delete()
				for _, kind := range []string{"configmap", "secret", "service", "deployment", "statefulset", "pod"} {
					assert.Empty(t, e.Names(kind), kind)
				}
			})
		}
	}
}

func TestAppMadeByKappIsDeletedAsItIs(t *testing.T) {
	t.Parallel()
	for _, fixture := range []string{"record.yaml", "record-old.yaml"} {
		t.Run(fixture, func(t *testing.T) {
			e := New(t).AsKapp()
			value := e.madeByKapp(fixture)
			claim := Object("v1", "PersistentVolumeClaim", "data").Label(kappKey+"app", value).
				With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
			e.Create("controller", claim+claim.With("metadata: {name: scratch}").kappFlag("owned-for-deletion"))
			e.runningPods()
			assert.Equal(t, []string{e.App}, e.kappTable("list").cells("name"))
			assert.Equal(t, kappKey+"app="+value, e.Run("label", "-a", "$APP.apps.k14s.io").Stdout)
			assert.Subset(t, e.kappTable("inspect", "-a", e.App).cells("kind", "owner"), []string{"Role kapp", "Deployment kapp", "Pod cluster"})

			e.Delete()
			assert.Empty(t, e.Names("configmap"))
			assert.Empty(t, e.Names("role"))
			assert.Empty(t, e.Names("pod"))
			assert.Equal(t, []string{"data"}, e.Names("persistentvolumeclaim"))
		})
	}
}

func TestStateThatKappReads(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"kapp", "deployer"} {
		t.Run(program, func(t *testing.T) {
			e := New(t)
			if program == "kapp" {
				e = e.AsKapp()
			}
			role := Object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader-$ID")
			e.Deploy(e.kappFixture("manifests.yaml", "")+role, "--diff-summary=false")

			spec := e.kappSpec(e.App)
			assert.Equal(t, map[string]string{kappKey + "is-app": ""}, e.Get("configmap/$APP").GetLabels())
			assert.Contains(t, e.Get("configmap/$APP").GetAnnotations(), kappKey+"app-changes-use-app-label")
			assert.Equal(t, kappKey+"app", spec.LabelKey)
			assert.Regexp(t, `^\d{19}$`, spec.LabelValue)
			assert.Equal(t, new(true), spec.LastChange.Successful)
			assert.Equal(t, []string{"(cluster)", e.NS}, spec.LastChange.Namespaces)
			assert.Equal(t, "update: Op: 6 create, 0 delete, 0 update, 0 noop, 0 exists / Wait to: 6 reconcile, 0 delete, 0 noop", spec.LastChange.Description)
			assert.Equal(t, "[{rbac.authorization.k8s.io ClusterRole} { ConfigMap} {apps Deployment} { Secret} { Service} {apps StatefulSet}]", fmt.Sprint(spec.UsedGKs))
			assert.Len(t, spec.UsedGVs, 3)
			assert.Regexp(t, "^"+e.App+`-change-\w{5}$`, spec.LastChangeName)
			assert.Equal(t, map[string]string{kappKey + "is-app-change": "", kappKey + "app-change-app": e.App, kappKey + "app-change-app-label": spec.LabelValue},
				e.Get("configmap/"+spec.LastChangeName).GetLabels())
			assert.Contains(t, e.Field("configmap/$APP", ".data.spec"), e.Field("configmap/"+spec.LastChangeName, ".data.spec"))
			assert.Equal(t, []string{"login"}, e.membersOf("secret"), "kapp would wait for labelled state to go")

			for _, want := range must(e.kappFixture("stored.yaml", spec.LabelValue).Objects()) {
				if want.GetKind() == "Role" {
					continue
				}
				got := e.Get(strings.ToLower(want.GetKind()) + "/" + strings.Replace(want.GetName(), "ver-3", "ver-1", 1))
				assert.Equal(t, want.GetLabels(), got.GetLabels())
				assert.Equal(t, kappIdentity(got), got.GetAnnotations()[kappKey+"identity"])
				if program == "kapp" {
					assert.Equal(t, scopedLabels(want), scopedLabels(got), want.GetKind())
					if !SSA && want.GetKind() != "Secret" {
						assert.JSONEq(t, strings.ReplaceAll(want.GetAnnotations()[kappKey+"original"], "ver-3", "ver-1"), got.GetAnnotations()[kappKey+"original"])
					}
				} else {
					assert.NotContains(t, fmt.Sprint(scopedLabels(got)), kappKey)
				}
			}
		})
	}
}

// scopedLabels returns an object's selector and the labels of its templates.
func scopedLabels(o *unstructured.Unstructured) []any {
	selector, _, _ := unstructured.NestedMap(o.Object, "spec", "selector")
	pods, _, _ := unstructured.NestedMap(o.Object, "spec", "template", "metadata", "labels")
	all := []any{selector, pods}
	claims, _, _ := unstructured.NestedSlice(o.Object, "spec", "volumeClaimTemplates")
	for _, claim := range claims {
		labels, _, _ := unstructured.NestedMap(claim.(map[string]any), "metadata", "labels")
		all = append(all, labels)
	}
	return all
}

func TestScopingHoldsUnderEitherName(t *testing.T) {
	e := New(t)
	app := Deployment("web", "web:1") + Service("web")
	e.Deploy(app)
	assert.Empty(t, e.AsKapp().kappOps(app))

	scoped, app := e.WithApp("scoped"), Deployment("api", "api:1")+Service("api")
	scoped.Deploy(app, "--default-label-scoping-rules")
	assert.Contains(t, e.Field("service/api", ".spec.selector"), kappKey+"app")
	assert.Empty(t, scoped.kappOps(app))
}

func TestSuffixedRecordNames(t *testing.T) {
	e := New(t).AsKapp()
	suffixing := e.WithEnv("KAPP_FQ_CONFIGMAP_NAMES=True")
	e.Deploy(ConfigMap("a"))
	value := e.kappSpec(e.App).LabelValue
	suffixing.Deploy(ConfigMap("a"))
	suffixing.WithApp("new").Deploy(ConfigMap("b"))
	assert.Equal(t, []string{e.App + ".apps.k14s.io", "new.apps.k14s.io"}, e.Names("configmap", kappKey+"is-app"))
	assert.Equal(t, value, e.kappSpec("$APP.apps.k14s.io").LabelValue)
	assert.Contains(t, e.Get("configmap/$APP.apps.k14s.io").GetAnnotations(), kappKey+"is-configmap-migrated")
	assert.Equal(t, []string{e.App, "new"}, e.kappTable("list").cells("name"))
	assert.Empty(t, e.kappOps(ConfigMap("a")))
}

func TestLabelledApp(t *testing.T) {
	e := New(t).AsKapp().WithApp("label:team=t$ID")
	kept := ConfigMap("kept").Annotate(kappKey+"delete-strategy", "orphan")
	e.Deploy(ConfigMap("a") + kept + Secret("pruned") + Service("web"))
	assert.Equal(t, []string{"a", "kept"}, e.Names("configmap"))
	assert.Empty(t, e.membersOf("configmap"))
	assert.Contains(t, e.Field("service/web", ".spec.selector"), `"team"`)
	assert.Equal(t, "team=t"+e.ID, e.Run("label", "-a", e.App).Stdout)

	assert.Equal(t, []string{"kept delete orphan", "pruned delete"}, e.kappOps(ConfigMap("a")+Service("web")))
	assert.NotContains(t, e.Get("configmap/kept").GetLabels(), "team")

	wide := e.WithApp("label:team in (t$ID,u$ID)")
	wide.DeployFails(ConfigMap("a"))
	assert.Contains(t, wide.kappTable("inspect", "-a", wide.App).cells("name"), "a")
	wide.Delete()
	assert.Equal(t, []string{"kept"}, e.Names("configmap"))
	assert.Empty(t, e.Names("secret"))
}

func TestPartialRunsKeepTheRecordWhole(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a") + ConfigMap("b") + Secret("s"))
	assert.Equal(t, []string{"c create"}, e.kappOps(ConfigMap("c"), "-p"))
	assert.Empty(t, e.kappOps("", "--patch"))
	assert.Equal(t, []string{"c delete"}, e.kappOps(ConfigMap("a")+ConfigMap("b")+Secret("new"), "--filter-kind", "Config%"))
	assert.Equal(t, "[{ ConfigMap} { Secret}]", fmt.Sprint(e.kappSpec(e.App).UsedGKs))

	assert.Contains(t, e.Delete("--filter-name", "b").Stdout, "will not be fully deleted")
	assert.Equal(t, "delete", e.kappSpec(e.App).LastChange.Description)
	assert.Equal(t, []string{e.NS}, e.kappSpec(e.App).LastChange.Namespaces)
	assert.Equal(t, []string{"s delete"}, e.kappOps(ConfigMap("a")))
	assert.Equal(t, "[{ ConfigMap}]", fmt.Sprint(e.kappSpec(e.App).UsedGKs))
}

func TestFailedDeleteKeepsTheNamespaces(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a").With("metadata: {finalizers: [example.com/hold]}"))
	assert.Contains(t, e.Fail("delete", "-a", e.App, "-y", "--wait-timeout", "1s").Stdout, " ^ Waiting on finalizers: example.com/hold")
	assert.Equal(t, []string{e.NS}, e.kappSpec(e.App).LastChange.Namespaces)
	e.Patch("test", "configmap/a", "metadata: {finalizers: null}")
	e.Delete()
	assert.Empty(t, e.Names("configmap"))
}

func TestAppMadeByKappInOneNamespace(t *testing.T) {
	e := New(t).AsKapp()
	e.madeByKapp("record-old.yaml")
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets services deployments statefulsets roles"})
	assert.Contains(t, user.kappOps(e.kappFixture("manifests.yaml", "")), "retired delete")
	user.Delete()
	assert.Empty(t, e.Names("configmap"))
	assert.Empty(t, e.Names("deployment"))
}

func TestAppNameTooLongForALabel(t *testing.T) {
	e := New(t).AsKapp().WithApp(strings.Repeat("a", 70))
	e.Deploy(ConfigMap("a"))
	assert.Len(t, e.Names("configmap", kappKey+"is-app-change", "!"+kappKey+"app-change-app"), 1)
	e.Delete()
	assert.Empty(t, e.Names("configmap"))
}
