package e2e

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANamespaceThatLeavesTheInputSparesItsObjects(t *testing.T) {
	e := New(t)
	inside := ConfigMap("a").In("side-$ID")
	e.Deploy(Namespace("side-$ID") + inside)
	e.Try(e.DeployArgs(inside)...)
	e.Try(e.DeployArgs(inside, "--dangerous-allow-data-loss")...)
	assert.Nil(t, e.Get("namespace/side-$ID").GetDeletionTimestamp())
	assert.True(t, e.Exists("side-$ID/configmap/a"))
}

func TestAChildWithItsParentsMetadataIsNotTheApps(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("parent", "k", "1"))
	parent := e.Get("configmap/parent")
	e.Create("operator", (ConfigMap("child")+Secret("parent")).
		With("metadata: {labels: %s, annotations: %s}", e.Field("configmap/parent", ".metadata.labels"), e.Field("configmap/parent", ".metadata.annotations")))
	assert.Empty(t, e.foretell(ConfigMap("parent", "k", "1")))
	e.Deploy(ConfigMap("parent", "k", "2"))
	assert.Equal(t, parent.GetLabels(), e.Get("configmap/child").GetLabels())
	assert.True(t, e.Exists("secret/parent"))
}

func TestAPruneThatAdmissionDeniedOnceHappensNextTime(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a") + Service("s"))
	var denied atomic.Bool
	e.Webhook("services", func(a *Admission) error {
		if a.Operation == "DELETE" && !denied.Swap(true) {
			return errors.New("not today")
		}
		return nil
	})
	assert.Contains(t, e.DeployFails(ConfigMap("a")).Stderr, "not today")
	e.Deploy(ConfigMap("a"))
	assert.False(t, e.Exists("service/s"))
}

func TestAConfigMapMayHaveTheAppsName(t *testing.T) {
	e := New(t)
	for _, value := range []string{"1", "2"} {
		e.settles(ConfigMap("$APP", "k", value))
		assert.JSONEq(t, `{"k": "`+value+`"}`, e.Field("configmap/$APP", ".data"))
	}
	assert.True(t, e.Exists("configmap/$APP.apps.k14s.io"))
	e.Deploy(ConfigMap("other"))
	assert.False(t, e.Exists("configmap/$APP"))
}

func TestAnotherGroupsAPIServiceMayBeDown(t *testing.T) {
	e := New(t)
	e.Create("test", Object("apiregistration.k8s.io/v1", "APIService", "v1.$GROUP").
		With("spec: {group: $GROUP, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: none, namespace: $NS}}"))
	e.AwaitField("apiservice/v1.$GROUP", ".status.conditions[0].status", "False")
	e.Deploy(ConfigMap("a") + ConfigMap("b"))
	e.Deploy(ConfigMap("a"))
	assert.False(t, e.Exists("configmap/b"))
}

func TestAJobThatVanishesOnceDoneIsCreatedOnce(t *testing.T) {
	e := New(t)
	requests := e.Record(func() { e.Deploy(Job("j", "job:1").With("spec: {ttlSecondsAfterFinished: 0}")) })
	assert.Len(t, requests.Writes().To("jobs"), 1)
}

func TestATextualObservedGenerationDoesNotHoldTheWaitUp(t *testing.T) {
	e := New(t)
	e.Deploy(CRD("Widget") + widgetOf("size: 1"))
	e.Patch("operator", widgetRef, "status: {observedGeneration: 5d8f}", "status")
	e.Deploy(CRD("Widget")+widgetOf("size: 2"), "--wait-timeout=30s")
	assert.Equal(t, "2", e.Field(widgetRef, ".spec.size"))
}

func TestAJobThatIsDeletedBeforeItsTimeHasFailed(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("old"))
	deploy := e.Start(e.DeployArgs(Job("j", "job:1").With("spec: {ttlSecondsAfterFinished: 3600, template: {spec: {schedulerName: nobody}}}"), "--tty=false")...)
	deploy.AwaitOutput("ongoing: reconcile job/j")
	e.Remove("job/j")
	assert.Contains(t, deploy.Wait().Stderr, "it was deleted")
	assert.True(t, e.Exists("configmap/old"))
}

func TestAConditionOfAnEarlierGenerationDecidesNothing(t *testing.T) {
	e := New(t)
	report := func(generation string) {
		e.Patch("operator", widgetRef, "status: {conditions: [{type: Ready, status: 'True', observedGeneration: "+generation+"}]}", "status")
	}
	e.Deploy(CRD("Widget") + widgetOf("size: 1"))
	report("1")
	deploy := e.Start(e.DeployArgs(CRD("Widget")+widgetOf("size: 2"), "--tty=false")...)
	deploy.AwaitOutput("Waiting for generation 2 to be observed")
	report("2")
	assert.Zero(t, deploy.Wait().Code)
}
