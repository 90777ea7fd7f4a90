package normalize

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/deployer/deployer/pkg/resources"
)

func parse(t *testing.T, kind, rest string) *resources.Object {
	t.Helper()
	var content map[string]any
	require.NoError(t, yaml.Unmarshal([]byte("{"+kind+", "+rest+"}"), &content))
	return resources.New(content)
}

const (
	secret = "apiVersion: v1, kind: Secret"
	pod    = "apiVersion: v1, kind: Pod"
	job    = "apiVersion: batch/v1, kind: Job"
)

func TestManifestsAreCleanedForAnApply(t *testing.T) {
	for _, c := range []struct{ kind, before, after string }{
		{secret, "data: {a: eA==, b: eA==}, stringData: {b: z}", "data: {a: eA==, b: eg==}"},
		{pod, "metadata: {name: a, uid: b, managedFields: []}, status: {}, spec: {nodeName: null}", "metadata: {name: a}, spec: {}"},
		{secret, "data: {a: null}, stringData: {b: null}", "data: {a: '', b: ''}"},
		{
			pod, "spec: {nodeSelector: {a: null}, volumes: [{csi: {volumeAttributes: {b: null}}}], overhead: {cpu: null}, typo: {c: null}}",
			"spec: {nodeSelector: {a: ''}, volumes: [{csi: {volumeAttributes: {b: ''}}}], overhead: {}, typo: {}}",
		},
		{pod, "spec: {serviceAccountName: a}", "spec: {serviceAccountName: a, serviceAccount: a}"},
		{"apiVersion: a.example/v1, kind: Free", "spec: {a: null}", "spec: {a: null}"},
		{"apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole", "aggregationRule: {}, rules: []", "aggregationRule: {}"},
		{"apiVersion: apiregistration.k8s.io/v1, kind: APIService", "spec: {caBundle: Cg==}", "spec: {}"},
		{
			job, "spec: {selector: {matchLabels: {controller-uid: a}}, template: {metadata: {labels: {controller-uid: a, job-name: b, app: c}}}}",
			"spec: {template: {metadata: {labels: {app: c}}}}",
		},
		{
			job, "spec: {manualSelector: true, selector: {matchLabels: {controller-uid: a}}}",
			"spec: {manualSelector: true, selector: {matchLabels: {controller-uid: a}}}",
		},
	} {
		o := parse(t, c.kind, c.before)
		require.NoError(t, Input(o))
		ForApply(o)
		assert.Equal(t, parse(t, c.kind, c.after).Object, o.Object, c.before)
	}
}

func TestABadSecretValueIsNotQuoted(t *testing.T) {
	for _, content := range []string{"stringData: {pin: 987654}", "data: {pin: '987654!'}", "stringData: 987654"} {
		err := Input(parse(t, secret, content))
		require.Error(t, err, content)
		assert.NotContains(t, err.Error(), "987654")
	}
}

func TestWithoutHistoryLeavesTheOriginalAlone(t *testing.T) {
	const content = "metadata: {name: a, managedFields: [], annotations: {kapp.k14s.io/original: a}}"
	o := parse(t, pod, content)
	assert.Equal(t, parse(t, pod, "metadata: {name: a}").Object, WithoutHistory(o).Object)
	assert.Equal(t, parse(t, pod, content).Object, o.Object)
}
