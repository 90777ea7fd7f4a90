package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
)

func inChangeGroup(m Manifest, group string) Manifest {
	return m.Annotate("kapp.k14s.io/change-group", group)
}

func withChangeRule(m Manifest, rule string) Manifest {
	return m.Annotate("kapp.k14s.io/change-rule", rule)
}

func TestDependentsAndPrunesWaitForReadiness(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("pruned") + withChangeRule(ConfigMap("pruned-early"), "delete before upserting db"))
	m := withChangeRule(Service("dependent"), "upsert after upserting db") + inChangeGroup(Deployment("db", "db:1").Pods(Unready), "db")
	requests := e.Record(func() {
		p := e.Start(e.DeployArgs(m)...)
		e.AwaitField("deployment/db", ".status.unavailableReplicas", "1")
		require.False(t, e.Exists("configmap/pruned-early"))
		require.False(t, e.Exists("service/dependent"))
		require.True(t, e.Exists("configmap/pruned"))
		e.SetPods("app=db", Ready)
		e.succeeded(p.Wait())
	})
	var order []string
	for _, r := range requests.Writes() {
		if slices.Contains([]string{"pruned-early", "db", "dependent", "pruned"}, r.Name) {
			order = append(order, r.Name)
		}
	}
	require.Equal(t, []string{"pruned-early", "db", "dependent", "pruned"}, order)
}

func TestReadinessComesFromOneWatch(t *testing.T) {
	e := New(t)
	var mu sync.Mutex
	var calls []string
	p := e.Proxy(func(c *Call) {
		if strings.Contains(c.URL.Path, "/deployments") && !c.IsDryRun() {
			mu.Lock()
			defer mu.Unlock()
			calls = append(calls, map[[2]bool]string{{true, false}: "watch", {false, true}: "write", {}: "read"}[[2]bool{c.IsWatch(), c.Write > 0}])
		}
	}).Start(e.DeployArgs((Deployment("a", "web:1") + Deployment("b", "web:1")).Pods(Unready))...)
	for _, name := range []string{"a", "b"} {
		e.AwaitField("deployment/"+name, ".status.unavailableReplicas", "1")
		e.SetPods("app="+name, Ready)
	}
	e.succeeded(p.Wait())
	require.Equal(t, []string{"watch", "write", "write"}, calls[slices.Index(calls, "watch"):])
}

func TestIndependentChangesRunAtOnce(t *testing.T) {
	e := New(t)
	var arrived atomic.Int64
	all := make(chan struct{})
	e.Proxy(func(c *Call) {
		if c.Write > 0 && strings.HasPrefix(kindAndName(c.Payload), "Service/") {
			if arrived.Add(1) == 3 {
				close(all)
			}
			select {
			case <-all:
			case <-c.Context().Done():
			}
		}
	}).Deploy(Service("a") + Service("b") + Service("c"))
	require.Len(t, e.Names("service"), 3)
}

func TestCycleIsPrintedBeforeAnyWrite(t *testing.T) {
	e := New(t)
	m := withChangeRule(inChangeGroup(ConfigMap("hen"), "hen"), "upsert after upserting egg") +
		withChangeRule(inChangeGroup(ConfigMap("egg"), "egg"), "upsert after upserting hen")
	requireRefusal(e, e.DeployArgs(m), "cycle", "configmap/hen", "configmap/egg")
}

func TestCRDAndNamespaceComeFirstWithoutWaiting(t *testing.T) {
	e := New(t)
	writes := e.Record(func() {
		e.Deploy(Custom("Widget", "w").In("new-$ID")+CRD("Widget")+Namespace("new-$ID"), "--wait=false")
	}).Writes()
	require.True(t, e.Exists("new-$ID/widget.$GROUP/w"))
	require.Len(t, writes.To("widgets"), 1)
}

func TestUnchangedDeployWaitsForWhatIsNotReady(t *testing.T) {
	e := New(t)
	m := Deployment("web", "web:1").Pods(Unready)
	e.Deploy(m, "--wait=false")
	requireRefusal(e, e.DeployArgs(m, "--wait-timeout", "300ms"), "Timed out waiting", "deployment/web")
}

func TestIdentityIgnoresTheVersionButNotTheNamespace(t *testing.T) {
	e := New(t)
	scaler := func(version string) Manifest {
		return Object("autoscaling/"+version, "HorizontalPodAutoscaler", "web").
			With("spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	}
	e.Deploy(scaler("v1")+ConfigMap("moved"), "--wait=false")
	uid := e.UID("horizontalpodautoscaler/web")
	second := scaler("v2") + Namespace("new-$ID") + ConfigMap("moved").In("new-$ID")
	e.Deploy(second, "--wait=false")
	require.Equal(t, uid, e.UID("horizontalpodautoscaler/web"))
	require.False(t, e.Exists("configmap/moved"))
	require.True(t, e.Exists("new-$ID/configmap/moved"))
	e.NoDiff(second)
}

func TestBrokenAPIServiceStopsNothing(t *testing.T) {
	e := New(t)
	// A real broken APIService would hold up every other test's Namespace deletion.
	broken := e.Proxy(func(c *Call) {
		if c.URL.Path == "/apis" {
			body := c.Act().Body
			stale := fmt.Sprintf(`"items":[{"metadata":{"name":%q},"versions":[{"version":"v1","freshness":"Stale"}]},`, e.Group)
			// Before 1.30 the answer only names the groups, and each is asked for its kinds.
			named := fmt.Sprintf(`"groups":[{"name":%q,"versions":[{"groupVersion":"%s/v1","version":"v1"}]},`, e.Group, e.Group)
			text := strings.Replace(strings.Replace(body.String(), `"items":[`, stale, 1), `"groups":[`, named, 1)
			body.Reset()
			body.WriteString(text)
		}
	})
	require.Contains(t, broken.DeployFails(Custom("Widget", "w")).Stderr, "its API group is not available: unable to retrieve the complete list of server APIs: "+e.Group+"/v1")
	broken.Deploy(ConfigMap("a"))
	broken.Deploy(ConfigMap("b"))
	broken.Delete()
	require.Empty(t, e.Names("configmap"))
}

func TestRequestsGrowWithKindsAndChangesOnly(t *testing.T) {
	e := New(t)
	app := func(value string) (m Manifest) {
		for i := range 8 {
			name := fmt.Sprint("item-", i)
			m += Service(name) + Secret(name, "v", "1") + Object("v1", "ServiceAccount", name)
		}
		return m + ConfigMap("item-0", "v", value)
	}
	items := func(r testcluster.Request) bool { return strings.HasPrefix(r.Name, "item-") }
	require.Empty(t, e.Record(func() { e.Diff(app("1")) }).Writes())
	require.Len(t, e.Record(func() { e.Deploy(app("1")) }).Writes().Where(items), 25)

	unchanged := e.Record(func() { e.Deploy(app("1")) })
	require.Empty(t, unchanged.Writes())
	require.Empty(t, unchanged.Where(items))
	require.Len(t, unchanged.Verb("list"), 4)

	require.Empty(t, e.Record(func() { e.Diff(app("2")) }).Writes())
	require.Len(t, e.Record(func() { e.Deploy(app("2")) }).Writes().Where(items), 1)
}
