package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

// setQuota limits the namespace's Secrets and ConfigMaps. Kubernetes' own ConfigMap comes on top.
func setQuota(e *Env, secrets, configMaps int) {
	e.t.Helper()
	e.Eventually("the cluster's ConfigMap", func() bool { return e.Exists("configmap/kube-root-ca.crt") })
	e.Apply("test", Object("v1", "ResourceQuota", "q").With("spec: {hard: {secrets: %d, count/configmaps: %d}}", secrets, configMaps+1))
	e.AwaitField("resourcequota/q", ".status.hard.secrets", fmt.Sprint(secrets))
	e.AwaitField("resourcequota/q", ".status.used.secrets", fmt.Sprint(len(e.Names("secret"))))
}

func TestBookkeepingIsTrimmedToFitAQuota(t *testing.T) {
	e := NewPlain(t)
	setQuota(e, 2, 4)
	for n := range 4 {
		e.Deploy(ConfigMap("a", "v", fmt.Sprint(n+1)))
	}
	assert.Contains(t, e.Deploy(ConfigMap("a", "v", "4")).Stderr, "no digests are stored")
	assert.Equal(t, []string{"3 succeeded", "4 succeeded"}, revisionsOf(e), "an unchanged deploy adds none")
	assert.Contains(t, e.Names("configmap"), lastChangeName(e))

	for range 2 {
		e.DeployFails(ConfigMap("a", "v", "5")+Deployment("stuck", "web:1").Pods(Unready), "--wait-timeout", "100ms")
	}
	assert.Equal(t, []string{"4 succeeded", "6 failed"}, revisionsOf(e))
	e.Run("rollback", "-a", e.App, "-y")
	assert.Equal(t, "4", e.Field("configmap/a", ".data.v"))
}

func lastChangeName(e *Env) string {
	_, rest, _ := strings.Cut(e.Field("configmap/$APP", ".data.spec"), `"lastChangeName":"`)
	name, _, _ := strings.Cut(rest, `"`)
	return name
}

func TestADeployGoesOnWhereNoRevisionFits(t *testing.T) {
	e := NewPlain(t)
	setQuota(e, 1, 2)
	assert.Contains(t, e.Deploy(ConfigMap("a", "v", "1")+Service("pruned")).Stderr, "no app change is stored")
	result := e.Deploy(ConfigMap("a", "v", "2"))
	assert.Contains(t, result.Stderr, "no revision is stored")
	assert.NotContains(t, result.Output(), "(revision")
	assert.Equal(t, []string{"1 succeeded"}, revisionsOf(e))
	assert.Empty(t, lastChangeName(e))
	assert.Contains(t, e.Run("status", "-a", e.App).Stderr, "missing objects go unnoticed", "and the pruned Service is not missed")

	setQuota(e, 5, 5)
	e.Run("rollback", "-a", e.App, "-y")
	assert.Equal(t, "1", e.Field("configmap/a", ".data.v"))
}

func TestBookkeepingGivesWayToTheAppsObjects(t *testing.T) {
	e := New(t)
	setQuota(e, 3, 4)
	e.Deploy(frozenConfigMap("1"))
	e.Deploy(frozenConfigMap("1") + Service("s"))
	e.Deploy(frozenConfigMap("2")) // a replacement, while the quota is full
	grown := frozenConfigMap("2") + ConfigMap("b") + ConfigMap("c") + Secret("d") + Secret("e")
	assert.Contains(t, e.Deploy(grown).Stderr, "quota q is full, so no revision is stored")
	assert.Len(t, census(e), 5)
	assert.Equal(t, []string{"3 succeeded"}, revisionsOf(e))

	assert.Contains(t, e.DeployFails(grown+Secret("f")).Stderr, "exceeded quota")
	assert.Equal(t, []string{"3 succeeded"}, revisionsOf(e))
}

func TestRandomValuesTakeTheRoomOfTheRevision(t *testing.T) {
	e := NewPlain(t)
	args := []string{"deploy", "-a", e.App, "-y", "--chart", e.Chart(ConfigMap("a", "v", "{{ randAlphaNum 12 }}"))}
	setQuota(e, 0, 5)
	requireRefusal(e, args, "random values and times cannot be stored", "exceeded quota")

	setQuota(e, 2, 5)
	assert.Contains(t, e.Run(args...).Stderr, "no revision is stored")
	value := e.Field("configmap/a", ".data.v")
	e.Run(args...)
	assert.Equal(t, value, e.Field("configmap/a", ".data.v"))
	assert.NotContains(t, e.Run("inspect", "-a", e.App, "--raw").Stdout, value)
}

func TestDecryptedValuesStayMaskedUnderAFullQuota(t *testing.T) {
	key := sopstest.NewKey(t)
	e := NewPlain(t).WithEnv(sopstest.KeyVariable + "=" + key.Private)
	encrypted := key.Encrypt("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  v: a-long-password\n", "--encrypted-regex", "^data$")
	setQuota(e, 0, 5)
	assert.Contains(t, e.Run("deploy", "-a", e.App, "-y", "-f", e.File("a.yaml", Manifest(encrypted))).Stderr, "the values to mask are not stored")
	assert.Equal(t, "a-long-password", e.Field("configmap/a", ".data.v"))
	assert.NotContains(t, e.Run("inspect", "-a", e.App, "--raw").Output(), "a-long-password")
}

func TestDamagedDigestsAreRewrittenUnderAFullQuota(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a"))
	setQuota(e, 2, 5)
	e.Patch("test", "secret/deployer.$APP.digests", "data: {data: ''}")
	assert.NotContains(t, e.Deploy(ConfigMap("a")).Stderr, "quota")
	assert.NotEmpty(t, e.Field("secret/deployer.$APP.digests", ".data.data"))
}

func TestAPolicyThatRefusesBookkeepingBlocksNoDeploy(t *testing.T) {
	e := NewPlain(t)
	e.Webhook("secrets", func(a *Admission) error {
		if a.Object != nil && a.Object.GetLabels()["team"] == "" {
			return errors.New("each Secret needs a team")
		}
		return nil
	})
	result := e.Deploy(Secret("a").Label("team", "web"))
	assert.Contains(t, result.Stderr, "no revision is stored")
	assert.Contains(t, result.Stderr, "each Secret needs a team")
	require.Equal(t, []string{"a"}, e.Names("secret"))
}
