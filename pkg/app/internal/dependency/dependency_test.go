package dependency

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// manifests are the objects of the tables, by their names.
const manifests = `
{apiVersion: v1, kind: Service, metadata: {name: service, namespace: shop}, spec: {selector: {app: a}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server, namespace: shop}
spec:
  template:
    metadata: {labels: {app: a}}
    spec: {serviceAccountName: account, volumes: [{configMap: {name: mounted}}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: account, namespace: shop}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: binding, namespace: shop}
subjects: [{kind: ServiceAccount, name: account}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: mounted, namespace: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: checked, namespace: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: exempt, namespace: other}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: webhook}
webhooks:
  - clientConfig: {service: {name: service, namespace: shop}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
    rules: [{operations: ["*"], apiGroups: [""], resources: [configmaps]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: api}
spec: {group: example.com, version: v1, service: {name: service, namespace: shop}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: served, namespace: shop}}
---
{apiVersion: example.org/v1, kind: Widget, metadata: {name: finalized, namespace: shop, finalizers: [cleanup]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim, namespace: shop, finalizers: [example.com/backup]}}
---
{apiVersion: v1, kind: Service, metadata: {name: old, namespace: shop}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: new, namespace: shop}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: token, namespace: shop, annotations: {kubernetes.io/service-account.name: account}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: early, namespace: shop, annotations: {argocd.argoproj.io/sync-wave: "-1"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: shop, annotations: {argocd.argoproj.io/sync-wave: "10"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: wordy, namespace: shop, annotations: {argocd.argoproj.io/sync-wave: last}}}
`

// plan reads names of objects: +name is created, -name is deleted, and any other is unchanged.
func plan(t *testing.T, names string) (steps []*clusterapply.Step, unchanged []*resources.Object) {
	t.Helper()
	objects, err := resources.Parse("app.yml", []byte(manifests))
	require.NoError(t, err)
	for name := range strings.FieldsSeq(names) {
		o := objects[slices.IndexFunc(objects, func(o *resources.Object) bool { return o.GetName() == strings.TrimLeft(name, "+-") })]
		switch name[0] {
		case '+':
			steps = append(steps, &clusterapply.Step{Change: &diff.Change{Op: diff.Create, Desired: o}})
		case '-':
			steps = append(steps, &clusterapply.Step{Change: &diff.Change{Op: diff.Delete, Live: o}})
		default:
			unchanged = append(unchanged, o)
		}
	}
	return steps, unchanged
}

// pairs writes "a<b" where b waits until a is ready, and "a,b" where it waits only until a is written.
func pairs(dependencies []clusterapply.Dependency) string {
	var all []string
	for _, d := range dependencies {
		separator := map[bool]string{false: "<", true: ","}[d.OnlyWritten]
		for _, first := range d.First {
			for _, then := range d.Then {
				all = append(all, first.Object().GetName()+separator+then.Object().GetName())
			}
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

func TestFind(t *testing.T) {
	for name, test := range map[string]struct{ plan, want string }{
		"a new webhook":                  {"service +server +webhook +checked +exempt", "server,checked server,webhook webhook<checked"},
		"what a webhook's server mounts": {"service server webhook +mounted +checked", "mounted,checked"},
		"a removed webhook":              {"-service -server -webhook -checked -exempt", "webhook<checked webhook<server webhook<service"},
		"a create that it would check":   {"-webhook +checked +exempt", "webhook<checked"},
		"a new APIService":               {"service +server +api +served", "api<served server,api"},
		"a removed APIService":           {"-service -server -api -served", "api<server api<service served<api served<server served<service"},
		"a finalized resource":           {"-server -account -binding -finalized -checked", "finalized<account finalized<binding finalized<server"},
		"a finalized claim":              {"-server -claim", ""},
		"a node port":                    {"-old +new", "old<new"},
		"a token":                        {"+token +account", "account,token"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, pairs(Find(plan(t, test.plan))))
		})
	}
}

func TestSyncWaves(t *testing.T) {
	steps, _ := plan(t, "+late +checked +early -old")
	waves, err := SyncWaves(steps)
	require.NoError(t, err)
	assert.Equal(t, "checked<late early<checked", pairs(waves))

	steps, _ = plan(t, "+wordy +late")
	waves, err = SyncWaves(steps)
	require.ErrorContains(t, err, "must be a whole number")
	assert.Equal(t, "wordy<late", pairs(waves))
}
