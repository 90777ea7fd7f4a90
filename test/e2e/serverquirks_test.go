package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestObjectsArePreviewedBeforeWhatTheyNeedExists(t *testing.T) {
	e := New(t)
	app := Namespace("new-$ID") + CRD("Widget") + (ConfigMap("a", "k", "v") + widgetOf("size: 1")).In("new-$ID") +
		Object("scheduling.k8s.io/v1", "PriorityClass", "high-$ID").With("value: 1") + Object("v1", "ServiceAccount", "sa") +
		Object("v1", "Pod", "p").With("spec: {serviceAccountName: sa, priorityClassName: high-$ID, containers: [{name: c, image: 'a:1'}]}")
	var changes map[string]foretold
	assert.Empty(t, e.Record(func() { changes = e.foretell(app) }).Writes())
	assert.Len(t, changes, 7)
	assert.Contains(t, changes["ConfigMap/a"].Diff, "k: v")
	assert.Equal(t, "unverified", changes["Widget/w"].Accuracy)
	e.settles(app)
	assert.Equal(t, "1", e.Field("new-$ID/"+widgetRef, ".spec.size"))
}

func TestInvalidObjectsAreAllReportedBeforeAnyWrite(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("old"))
	app := ConfigMap("fine") + ConfigMap("old").With("dta: {}") + Deployment("web", "web:1").With("spec: {replicas: many}") +
		Namespace("new-$ID") + Service("s").With("spec: {tpye: NodePort}").In("new-$ID") + ConfigMap("lost").In("missing-$ID") +
		Service("a.b") + ConfigMap("label").Label("bad key", "x")
	want := []string{`"a.b"`, "bad key", "dta", "replicas", "tpye", e.Expand(`"missing-$ID" not found`)}
	if SSA {
		app += Service("portless").With("spec: {ports: null}") +
			Object("v1", "Pod", "p").With("spec: {serviceAccountName: nobody, containers: [{name: c, image: 'a:1'}]}") +
			webWith("env: [{name: A}, {name: A}]").With("metadata: {name: twice}")
		want = append(want, "spec.ports", `"nobody" not found`, `duplicate entries for key [name="A"]`)
	}
	var report string
	assert.Empty(t, e.Record(func() { report = e.DeployFails(app).Stderr }).Writes())
	for _, text := range want {
		assert.Contains(t, report, text)
	}
	assert.GreaterOrEqual(t, strings.Count(report, "app.yaml:"), len(want))
}

func TestAnObjectIsPreviewedBeforeItsWebhookRuns(t *testing.T) {
	e := NewSSA(t)
	e.Create("test", idleWebhook("").With(`webhooks: [{name: idle.$GROUP, admissionReviewVersions: [v1], sideEffects: None,
		clientConfig: {service: {name: idle, namespace: $NS}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}},
		rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE]}]}]`))
	web := Deployment("web", "web:1")
	e.Eventually("the webhook to block", func() bool {
		return strings.Contains(e.Try("diff", "-a", e.App, "-f", e.File("web.yaml", web)).Stderr, "failed calling webhook")
	})
	assert.Equal(t, "unverified", e.foretell(web + Service("idle"))["Deployment/web"].Accuracy)
}

func TestANamespaceAdminDeploysABindingBeforeItsRole(t *testing.T) {
	e := New(t)
	const rbac = "rbac.authorization.k8s.io/v1"
	admin := e.Restricted(Rule{Verbs: "get list watch create update patch delete", Resources: "*"})
	admin.settles(Object(rbac, "RoleBinding", "b").With("{roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: nobody}]}") +
		Object(rbac, "Role", "r").With("rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"))
	assert.True(t, e.Exists("rolebinding/b") && e.Exists("role/r"))
}

func TestValuesThatADryRunInventsAreNeitherShownNorSent(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(Service("old"))
	app := (Service("old") + Service("new")).With("spec: {type: NodePort}") + Job("j", "job:1")
	changes := e.foretell(app)
	assert.Contains(t, changes["Service/old"].Diff, "nodePort: <assigned by the cluster>")
	assert.Contains(t, changes["Service/new"].Diff, "clusterIP: <assigned by the cluster>")
	assert.Contains(t, changes["Job/j"].Diff, "controller-uid: <assigned by the cluster>")
	e.settles(app)
	assert.Empty(t, e.Managers("service/new", ".spec.clusterIP"))
}

func TestAGeneratedNameIsChosenLocally(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("").With("metadata: {name: null, generateName: made-}").Label("made", "x"))
	made := e.List("configmap", "made")
	require.Len(t, made, 1)
	assert.Contains(t, made[0].GetAnnotations()["kapp.k14s.io/identity"], "/"+made[0].GetName()+";")
}

func TestDefaultsAndRewrittenValuesAreNoChange(t *testing.T) {
	e := New(t)
	app := webWith("resources: {limits: {cpu: 0.5, memory: 1024Mi}}, env: [], args: null") + Secret("s", "k", "v") + Service("s") +
		YAML("{apiVersion: v1, kind: ConfigMap, metadata: {name: empty, creationTimestamp: null, labels: {}}, data: {}}") +
		Object("networking.k8s.io/v1", "NetworkPolicy", "n").With("spec: {podSelector: {}, ingress: []}")
	e.Deploy(app)
	e.NoDiff(app)
	assert.Empty(t, e.Record(func() { e.Deploy(app, "--dry-run-all") }).Writes())
	e.NoDiff(Manifest(strings.NewReplacer("0.5", "500m", "1024Mi", "1Gi", "stringData:\n  k: v", "data:\n  k: dg==").Replace(string(app))))

	changed := e.foretell(Manifest(strings.Replace(string(app), "web:1", "web:2", 1)))
	assert.Len(t, changed, 1)
	assert.NotRegexp(t, `(?m)^[-+].*(cpu|memory|env|args|dnsPolicy)`, changed["Deployment/web"].Diff)
}

func TestRebaseModeShowsDefaultsAndFollowsRules(t *testing.T) {
	e := NewPlain(t)
	const rebase = "--diff-against-last-applied=false"
	app := Service("s").With("spec: {type: NodePort}") + ConfigMap("a", "k", "v", "never", "x")
	e.Deploy(app, rebase)
	assert.Regexp(t, `- +sessionAffinity: None`, e.Diff(app, rebase).Stdout)
	addresses := e.Field("service/s", ".spec['clusterIP','ports']")
	e.Deploy(app.Label("new", "x")+YAML(`
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
  - {path: [data, never], type: remove, resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]}
  - {path: [metadata], type: copy, sources: [new], resourceMatchers: [{allMatcher: {}}]}`), rebase)
	assert.Equal(t, addresses, e.Field("service/s", ".spec['clusterIP','ports']"))
	assert.JSONEq(t, `{"k": "v"}`, e.Field("configmap/a", ".data"))
	assert.NotRegexp(t, "managedFields|kapp.k14s.io/original", e.Diff(app, rebase).Stdout)
}

func TestOwningADefaultIsAppliedButNotCounted(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(Deployment("web", "web:1"), skipWait)
	e.NoDiff(webOf("web:1", 1))
	e.settles(webOf("web:1", 1))
	assert.Equal(t, []string{"deployer"}, e.Managers(webRef, ".spec.replicas"))
}

func TestATerminatingObjectIsNotTakenForUnchanged(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a"))
	e.Patch("other", "configmap/a", "metadata: {finalizers: [example.com/hold]}")
	uid := e.UID("configmap/a")
	e.Remove("configmap/a")
	deploy := e.Start(e.DeployArgs(ConfigMap("a"), "--tty=false")...)
	deploy.AwaitOutput("Waiting for the old object")
	e.Patch("other", "configmap/a", "metadata: {finalizers: null}")
	assert.Zero(t, deploy.Wait().Code)
	assert.NotEqual(t, uid, e.UID("configmap/a"))
}

func TestFieldsThatAPlainApplyCannotRemoveGo(t *testing.T) {
	e := New(t)
	web := Deployment("web", "web:1")
	e.Deploy(web.With("spec: {template: {spec: {serviceAccountName: sa}}}")+Secret("s", "keep", "x", "drop", "x"), skipWait)
	e.settles(web + Secret("s", "keep", "x"))
	assert.Empty(t, e.Field(webRef, ".spec.template.spec.serviceAccountName"))
	assert.JSONEq(t, `{"keep": "eA=="}`, e.Field("secret/s", ".data"))

	uid := e.UID(webRef)
	for _, strategy := range []string{"Recreate", "RollingUpdate", "Recreate"} {
		e.settles(web.With("spec: {strategy: {type: %s}}", strategy))
		assert.Equal(t, strategy, e.Field(webRef, ".spec.strategy.type"))
	}
	assert.Equal(t, uid, e.UID(webRef))
}

func TestAnAggregatedRoleKeepsItsRules(t *testing.T) {
	e := New(t)
	role := func(name string) Manifest { return Object("rbac.authorization.k8s.io/v1", "ClusterRole", name) }
	app := role("all-$ID").With("{rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: $ID}}]}}") +
		role("part-$ID").Label("part", "$ID").With("rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]")
	e.Deploy(app)
	e.AwaitField("clusterrole/all-$ID", ".rules[*].verbs[*]", "get")
	e.NoDiff(app)
}

func TestNullsAndExportedMetadataAreDropped(t *testing.T) {
	e := NewSSA(t)
	crd := widgetCRD("size: {type: integer}, maybe: {type: string, nullable: true}")
	web := Manifest(strings.Replace(string(Deployment("web", "web:1")), "\nspec:\n", "\nspec:\n  replicas: null\n", 1)).With(`
metadata: {uid: 11111111-1111-1111-1111-111111111111, resourceVersion: "1", generation: 9, managedFields: [{manager: old}]}
status: {replicas: 9}`)
	require.Contains(t, web, "replicas: null")
	app := web + crd + YAML("{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: w}, spec: {size: null, maybe: null}}")
	e.settles(app)
	assert.JSONEq(t, `{"maybe": null}`, e.Field(widgetRef, ".spec"))
	e.Scale("autoscaler", webRef, 2)
	e.NoDiff(app)
}

func TestLargeObjectsAreCreatedAndUpdated(t *testing.T) {
	e := New(t)
	for _, letter := range []string{"a", "b"} {
		e.settles(ConfigMap("data", "k", strings.Repeat(letter+"23456789\n", 30_000)) + ConfigMap("note").Annotate("note", strings.Repeat(letter, 140_000)))
		assert.Equal(t, letter, e.Field("configmap/data", ".data.k")[:1])
		assert.Equal(t, letter, e.Field("configmap/note", ".metadata.annotations.note")[:1])
	}
}

func TestSecretValuesAppearNowhere(t *testing.T) {
	e := New(t)
	var seen strings.Builder
	show := func(m Manifest, flags ...string) {
		for _, format := range [][]string{nil, {"-o", "json"}, {"-o", "markdown"}} {
			seen.WriteString(e.Try(append([]string{"diff", "-a", e.App, "-f", e.input(m)}, append(flags, format...)...)...).Output())
		}
		seen.WriteString(e.Try(e.DeployArgs(m, append(flags, "-c")...)...).Output())
	}
	e.Kubectl("apply", "-f", e.File("old.yaml", Secret("s", "k", "hush-0")))
	show(Secret("s", "k", "hush-1"), "--adopt")
	show(Secret("s", "k", "hush-1"), "--adopt", "--dangerous-allow-secret-changes")
	seen.WriteString(e.Field("secret/s", ".metadata"))
	e.Patch("vault", "secret/s", "stringData: {k: hush-2}")
	show(Secret("s", "k", "hush-3"))
	seen.WriteString(e.Run("inspect", "-a", e.App, "--raw").Output())
	show(Secret("s", "k", "hush-4").With("type: example.com/other"))

	numeric := e.DeployFails(Secret("s", "k", "hush-5").With("stringData: {pin: 987654}")).Stderr
	assert.Regexp(t, `secret/s.*pin`, numeric)
	seen.WriteString(numeric)

	e.Webhook("secrets", func(a *Admission) error {
		if a.Object != nil && a.Object.GetName() == "s" {
			return fmt.Errorf("refusing %v", a.Object.Object["data"])
		}
		return nil
	})
	show(Secret("s", "k", "hush-6"))
	show(ConfigMap("a"))

	assert.Contains(t, seen.String(), "value not shown")
	for _, value := range []string{"hush-", base64.StdEncoding.EncodeToString([]byte("hush-"))[:6], "987654", "OTg3NjU0"} {
		assert.NotContains(t, seen.String(), value)
	}
}

func TestANetworkPolicyFollowsItsRules(t *testing.T) {
	e := New(t)
	policy := Object("networking.k8s.io/v1", "NetworkPolicy", "p").With("spec: {podSelector: {}}")
	for _, step := range []struct {
		manifest Manifest
		want     string
	}{{policy, "Ingress"}, {policy.With("spec: {egress: [{ports: [{port: 53}]}]}"), "Ingress Egress"}, {policy, "Ingress"}} {
		e.settles(step.manifest)
		assert.Equal(t, step.want, e.Field("networkpolicy/p", ".spec.policyTypes[*]"))
	}
	if SSA {
		e.Patch("operator", "networkpolicy/p", "spec: {policyTypes: [Ingress, Egress], egress: [{ports: [{port: 53}]}]}")
		e.NoDiff(policy, "--dry-run-all")
	}
}

func TestAWarningQuotesNoSecretValue(t *testing.T) {
	e := New(t)
	warned := e.Proxy(func(c *Call) {
		if c.Write > 0 && kindAndName(c.Payload) == "Secret/login" {
			c.Act().Header().Add("Warning", `299 - "weak password hunter2, or aHVudGVyMg=="`)
		}
	}).Deploy(Secret("login", "password", "hunter2")).Stderr
	assert.Contains(t, warned, "weak password <value not shown>, or <value not shown>")
}

func TestAVolumeLeavesItsDefaultSource(t *testing.T) {
	e := New(t)
	web := func(source string) Manifest {
		return Deployment("web", "web:1").With("spec: {template: {spec: {volumes: [{name: v, %s}]}}}", source)
	}
	e.Deploy(web(""), skipWait)
	e.settles(web("configMap: {name: settings}"))
	assert.Empty(t, e.Field(webRef, "..emptyDir"))
}
