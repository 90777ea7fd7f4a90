package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const replaceOnRefusal = "kapp.k14s.io/update-strategy"

func TestImmutableFieldsAreNamedAndReplacedOnRequest(t *testing.T) {
	t.Parallel()
	set := Deployment("db", "db:1").With("{kind: StatefulSet, spec: {serviceName: db}}")
	binding := Object("rbac.authorization.k8s.io/v1", "RoleBinding", "b").With("roleRef: {kind: ClusterRole, name: view}")
	crd := widgetCRD(`zone: {type: string, x-kubernetes-validations: [{rule: "self == oldSelf", message: nope}]}`)
	frozen := ConfigMap("a", "k", "1").With("immutable: true")
	pod := func(command string) Manifest {
		return Object("v1", "ServiceAccount", "sa") + Object("v1", "Pod", "p").With("spec: {serviceAccountName: sa, containers: [{name: c, image: 'a:1', workingDir: %s}]}", command)
	}
	for name, c := range map[string]struct {
		before, after Manifest
		ref, field    string
	}{
		"selector": {
			Deployment("web", "web:1"),
			Deployment("web", "web:1").With("spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}"), webRef, ".spec.selector",
		},
		"statefulset":        {set, set.With("spec: {podManagementPolicy: Parallel, minReadySeconds: 1}"), "statefulset/db", ".spec.podManagementPolicy"},
		"roleRef":            {binding, binding.With("roleRef: {name: edit}"), "rolebinding/b", ".roleRef.name"},
		"clusterIP":          {Service("s"), Service("s").With("spec: {clusterIP: None}"), "service/s", ".spec.clusterIP"},
		"job":                {Job("j", "job:1"), Job("j", "job:2"), "job/j", `.spec.template.spec.containers[name="j"].image`},
		"pod":                {pod("/a"), pod("/b"), "pod/p", `.spec.containers[name="c"].workingDir`},
		"dropped from a pod": {pod("/a"), pod("null"), "pod/p", `.spec.containers[name="c"].workingDir`},
		"configmap":          {frozen, frozen.With("data: {k: '2'}"), "configmap/a", ".data.k"},
		"CRD rule":           {crd + widgetOf("zone: a"), crd + widgetOf("zone: b"), widgetRef, ".spec.zone"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(c.before)
			uid := e.UID(c.ref)
			assert.Contains(t, e.Diff(c.after).Stdout, "immutable: "+c.field)
			requests := e.Record(func() {
				refusal := e.DeployFails(c.after).Stderr
				assert.Contains(t, refusal, c.field)
				assert.Contains(t, refusal, "--replace-immutable")
			})
			assert.Empty(t, requests.Writes())
			e.settles(c.after, "--replace-immutable")
			assert.NotEqual(t, uid, e.UID(c.ref))
		})
	}
}

func TestRebaseModeProbesImmutableFieldsToo(t *testing.T) {
	e := NewPlain(t)
	const rebase = "--diff-against-last-applied=false"
	e.Deploy(Job("j", "job:1"), rebase)
	assert.Contains(t, e.DeployFails(Job("j", "job:2"), rebase).Stderr, ".image")
	e.Deploy(Job("j", "job:2").Annotate(replaceOnRefusal, "fallback-on-replace"), rebase)
	assert.Equal(t, "job:2", e.Field("job/j", webImage))
}

func TestAnInvalidManifestNeverCostsTheLiveObject(t *testing.T) {
	e := New(t)
	e.Deploy(Service("s"))
	version := e.ResourceVersion("service/s")
	broken := Service("s").With("spec: {ports: null}")
	assert.Contains(t, e.DeployFails(broken, "--replace-immutable").Stderr, "spec.ports")
	for _, strategy := range []string{"fallback-on-replace", "always-replace"} {
		assert.Contains(t, e.DeployFails(broken.Annotate(replaceOnRefusal, strategy)).Stderr, "spec.ports")
	}
	assert.Equal(t, version, e.ResourceVersion("service/s"))
}

func TestAServiceIsReplacedDespiteItsOwnNodePort(t *testing.T) {
	e := New(t)
	e.Deploy(Service("s").With("spec: {type: LoadBalancer, loadBalancerClass: example.com/a}"), skipWait)
	port := e.Field("service/s", ".spec.ports[0].nodePort")
	e.settles(Service("s").With("spec: {type: LoadBalancer, loadBalancerClass: example.com/b, ports: [{name: http, port: 80, nodePort: %s}]}", port), "--replace-immutable")
	assert.Equal(t, port, e.Field("service/s", ".spec.ports[0].nodePort"))
}

func TestAFullQuotaMakesTheProbeInconclusive(t *testing.T) {
	e := New(t)
	e.Deploy(Service("s"))
	e.Create("test", Object("v1", "ResourceQuota", "q").With("spec: {hard: {services: 1}}"))
	e.AwaitField("resourcequota/q", ".status.used.services", "1")
	uid := e.UID("service/s")
	assert.Contains(t, e.DeployFails(Service("s").With("spec: {clusterIP: None}"), "--replace-immutable").Stderr, "exceeded quota")
	assert.Equal(t, uid, e.UID("service/s"))
}

func TestAScaledStatefulSetIsNeverLeftMissing(t *testing.T) {
	e := New(t)
	set := webOf("web:1", 1).With("{kind: StatefulSet, spec: {serviceName: a}}").Annotate(replaceOnRefusal, "fallback-on-replace")
	e.Deploy(set, skipWait)
	e.Scale("kubectl", "statefulset/web", 2)
	var force []string
	if uid := e.UID("statefulset/web"); SSA {
		e.DeployFails(set.With("spec: {serviceName: b}"))
		assert.Equal(t, uid, e.UID("statefulset/web"))
		force = []string{"--ssa-force"}
	}
	e.settles(set.With("spec: {serviceName: b}"), force...)
	assert.Equal(t, "b", e.Field("statefulset/web", ".spec.serviceName"))
}

func TestALeftoverFieldIsNoReasonToReplace(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(webWith(""), skipWait)
	e.Kubectl("set", "env", webRef, "A=theirs")
	uid := e.UID(webRef)
	app := webWith("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")
	assert.Contains(t, e.DeployFails(app, "--replace-immutable").Stderr, `.env[name="A"].value`)
	assert.Equal(t, uid, e.UID(webRef))
}

func TestAPolicyMakesAFieldImmutable(t *testing.T) {
	e := New(t)
	e.NeedKubernetes("1.30")
	e.Deploy(ConfigMap("a", "zone", "east", "size", "1") + ConfigMap("b", "zone", "east"))
	const admission = "admissionregistration.k8s.io/v1"
	e.Create("test", Object(admission, "ValidatingAdmissionPolicy", "zone-$ID").With(`
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], resourceNames: [a]}]
  validations: [{expression: object.data.zone == oldObject.data.zone, message: it stays where it is}]`)+
		Object(admission, "ValidatingAdmissionPolicyBinding", "zone-$ID").With("spec: {policyName: zone-$ID, validationActions: [Deny]}"))
	moved := ConfigMap("a", "zone", "west", "size", "2") + ConfigMap("b", "zone", "east")
	e.Eventually("the policy to take effect", func() bool { return strings.Contains(e.Diff(moved).Stdout, "immutable: .data.zone") })

	uid := e.UID("configmap/a")
	refusal := e.DeployFails(moved).Stderr
	assert.Contains(t, refusal, "it stays where it is")
	assert.NotContains(t, refusal, ".data.size")
	e.settles(moved, "--replace-immutable")
	assert.NotEqual(t, uid, e.UID("configmap/a"))
}

func TestAUserWhoMayNotCreateReplacesNothing(t *testing.T) {
	e := New(t)
	e.Deploy(Service("s"))
	uid := e.UID("service/s")
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"}, Rule{Verbs: "get list watch update patch delete", Resources: "services"})
	assert.Contains(t, user.DeployFails(Service("s").With("spec: {clusterIP: None}"), "--replace-immutable").Stderr, "it is not replaced")
	assert.Equal(t, uid, e.UID("service/s"))
}

func TestAReplacementKeepsReplicasThatWereHandedOver(t *testing.T) {
	e := NewSSA(t)
	web := Deployment("web", "web:1")
	e.Deploy(web.With("spec: {replicas: 3}"), skipWait)
	e.Deploy(web, skipWait)
	e.settles(web.With("spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}"), "--replace-immutable")
	assert.Equal(t, "3", e.Field(webRef, ".spec.replicas"))
	assert.Equal(t, []string{"deployer-released"}, e.Managers(webRef, ".spec.replicas"))
}
