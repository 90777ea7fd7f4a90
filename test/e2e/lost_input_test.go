package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANullInAMapOfStringsIsStoredAsHelmAndKubectlStoreIt(t *testing.T) {
	e := New(t)
	objects := func(name string) Manifest {
		return YAML("{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {a: null}, stringData: {b: null}}", name) +
			YAML("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: null}, binaryData: {b: null}}", name) +
			YAML(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s},
				spec: {podSelector: {matchLabels: {app: null}}, ingress: [{from: [{namespaceSelector: {matchLabels: {team: null}}}]}]}}`, name) +
			YAML(`{apiVersion: v1, kind: PodTemplate, metadata: {name: %s}, template: {metadata: {labels: {a: null}},
				spec: {nodeSelector: {zone: null}, containers: [{name: c, image: i}]}}}`, name)
	}
	stored := func(name string) map[string]any {
		content := map[string]any{}
		for _, kind := range []string{"secret", "configmap", "networkpolicy", "podtemplate"} {
			o := e.Get(kind + "/" + name)
			delete(o.Object, "metadata")
			content[kind] = o.Object
		}
		return content
	}
	e.Kubectl("apply", "--server-side", "-f", e.File("kubectl.yaml", objects("kubectl")))
	e.Helm("install", "release", e.Chart(objects("helm")))
	e.Run("deploy", "-a", "from-chart", "--chart", e.Chart(objects("chart")), "-y")
	e.settles(objects("files"))

	assert.JSONEq(t, `{"a": "", "b": ""}`, e.Field("secret/files", ".data"))
	for _, name := range []string{"kubectl", "chart", "files"} {
		assert.Equal(t, stored("helm"), stored(name), name)
	}
}

func TestAFieldThatTheServerWouldPruneIsAnError(t *testing.T) {
	e := New(t)
	crd := func(more string) Manifest {
		return widgetCRD(`values: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {
			tls: {type: object, properties: {enabled: {type: boolean}` + more + `}}}}, empty: {type: object}`)
	}
	good := widgetOf("values: {tls: {enabled: true}, free: {any: 1}}")
	refusesTypos := func(when string) {
		for field, spec := range map[string]string{"spec.values.tls.enabeld": "values: {tls: {enabeld: true}}", "spec.empty.typo": "empty: {typo: 1}"} {
			assert.Regexp(t, `app.yaml:\d+: .*unknown field .*`+field, e.DeployFails(crd("")+widgetOf(spec)).Stderr, when)
		}
	}
	refusesTypos("with a new CRD")
	assert.False(t, e.Exists("crd/widgets.$GROUP"))
	e.Deploy(crd(""))
	refusesTypos("in a create")
	e.Deploy(crd("") + good)
	refusesTypos("in an update")

	e.settles(crd(", issuer: {type: string}") + widgetOf("values: {tls: {enabled: true, issuer: ca}, free: {any: 1}}"))
	assert.Equal(t, "ca", e.Field(widgetRef, ".spec.values.tls.issuer"), "a field that the same deploy declares")
}
