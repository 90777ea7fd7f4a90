package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportKeepsWhatHelmMade(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(randomChart)
	e.Helm("install", e.App, chart, "--set", "colour=red")
	e.Helm("upgrade", e.App, chart, "--set", "colour=blue")
	secret, pods, url := e.Field("secret/login", ".data"), e.Field("deployment/web", ".spec.template"), e.Field("configmap/settings", ".data.url")
	assert.Contains(t, e.Fail(chartArgs(e, chart)...).Stderr, "deployer import -a "+e.App)

	requireNoWrite(t, e, "import", "-a", e.App, "--diff-run")
	e.Run("import", "-a", e.App, "-y")
	assert.Equal(t, []string{"1 succeeded", "2 succeeded"}, revisionsOf(e))
	e.Run("diff", "-a", e.App, "--exit-code")
	assert.Equal(t, "colour: blue\n", e.Run("get", "values", "-a", e.App).Stdout)
	assert.Len(t, e.Names("secret", setAside), 2)
	e.Run("import", "-a", e.App, "-y", "--remove-helm-record")
	assert.Empty(t, e.Names("secret", "owner"))

	e.Run(chartArgs(e, chart, "--reuse-values")...)
	assert.Len(t, revisionsOf(e), 2)
	assert.Equal(t, pods, e.Field("deployment/web", ".spec.template"))

	e.Run(chartArgs(e, chart, "--set", "colour=green")...)
	requireNoWrite(t, e, chartArgs(e, chart, "--set", "colour=green")...)
	assert.Equal(t, secret, e.Field("secret/login", ".data"))
	assert.Equal(t, url, e.Field("configmap/settings", ".data.url"))

	e.Run("rollback", "-a", e.App, "-y", "--wait=false", "--to", "1")
	assert.Equal(t, "red", e.Field("configmap/settings", ".data.colour"))
	e.Delete()
	assert.Empty(t, e.Names("secret"))
}

func TestADeletedImportedSecretComesBackAsItWas(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(randomChart)
	e.Helm("install", e.App, chart)
	secret := e.Field("secret/login", ".data")
	e.Run("import", "-a", e.App, "-y")
	for range 2 {
		e.Remove("secret/login")
		e.Run(chartArgs(e, chart)...)
		assert.Equal(t, secret, e.Field("secret/login", ".data"))
	}
}

// helmRecord is a revision as Helm 3 stores it. Helm 3 writes objects client-side.
func helmRecord(t *testing.T, e *Env, name string, number int, status string, m Manifest) Manifest {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zipped).Encode(map[string]any{
		"name": name, "namespace": e.NS, "version": number, "manifest": m,
		"info":  map[string]any{"status": status, "first_deployed": "2024-05-01T10:00:00Z", "last_deployed": "2024-05-01T10:00:00Z", "deleted": ""},
		"chart": map[string]any{"metadata": map[string]any{"apiVersion": "v2", "name": "shop", "version": "1.0.0"}},
	}))
	require.NoError(t, zipped.Close())
	return Secret(fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, number), "release", base64.StdEncoding.EncodeToString(packed.Bytes())).
		Label("owner", "helm").Label("name", name).With("type: helm.sh/release.v1")
}

func madeByHelm(m Manifest, release string) Manifest {
	return m.Annotate("meta.helm.sh/release-name", release).Annotate("meta.helm.sh/release-namespace", "$NS")
}

func TestImportAllInAnyState(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Create("helm", helmRecord(t, e, "edited", 1, "deployed", Secret("edited", "key", "helm's"))+madeByHelm(Secret("edited", "key", "by hand"), "edited")+
		helmRecord(t, e, "failed", 1, "deployed", ConfigMap("old"))+madeByHelm(ConfigMap("old"), "failed")+
		helmRecord(t, e, "failed", 2, "failed", ConfigMap("new")+ConfigMap("missing")+ConfigMap("foreign"))+madeByHelm(ConfigMap("new"), "failed")+ConfigMap("foreign")+
		helmRecord(t, e, "pending", 1, "pending-install", ConfigMap("pending"))+madeByHelm(ConfigMap("pending"), "pending")+
		helmRecord(t, e, "gone", 1, "uninstalled", ConfigMap("gone")))
	data := e.Field("secret/edited", ".data")
	assert.Contains(t, e.Fail("import", "-a", "gone").Stderr, "no installed release 'gone'")

	result := e.WithStdin("y\n").Run("import", "--all")
	shown := result.Stdout
	assert.Contains(t, result.Stderr, "3 releases imported")
	assert.Regexp(t, `secret/edited .* differs from Helm's manifest`, shown)
	assert.Regexp(t, `configmap/missing .* does not exist`, shown)
	assert.Regexp(t, `configmap/foreign .* was not made by this release`, shown)
	assert.Equal(t, data, e.Field("secret/edited", ".data"))
	assert.Equal(t, 2, e.Try("diff", "-a", "edited", "--exit-code").Code)
	assert.Equal(t, []string{"1 unfinished"}, revisionsOf(e.WithApp("pending")))
	assert.Equal(t, []string{"1 succeeded", "2 failed"}, revisionsOf(e.WithApp("failed")))

	e.Run("rollback", "-a", "failed", "-y")
	assert.False(t, e.Exists("configmap/new"))
	assert.True(t, e.Exists("configmap/old") && e.Exists("configmap/foreign"))
	assert.Contains(t, e.Run("import", "-a", "failed", "-y").Stdout, "is an app already")
	assert.Len(t, revisionsOf(e.WithApp("failed")), 3)
}

func TestImportOfHelm3KeepsTheDefaultsInAnEmptyMap(t *testing.T) {
	e := NewSSA(t).Plain()
	database := func(name, rollingUpdate string) Manifest {
		return Object("apps/v1", "StatefulSet", name).With(`spec: {replicas: 0, updateStrategy: {type: RollingUpdate, rollingUpdate: %s},
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}}`, rollingUpdate)
	}
	e.Create("helm", helmRecord(t, e, e.App, 1, "deployed", database("db", "{}"))+madeByHelm(database("db", "{}"), e.App)+
		helmRecord(t, e, "edited", 1, "deployed", database("edited", "{}"))+madeByHelm(database("edited", "{partition: 2}"), "edited"))
	e.Run("import", "--all", "-y")
	e.Run("diff", "-a", e.App, "--exit-code", "--dry-run-all")
	assert.Equal(t, "1", e.Field("statefulset/db", ".metadata.generation"))
	assert.Equal(t, 2, e.Try("diff", "-a", "edited", "--exit-code").Code, "a value that is no default")
}

func TestImportRefusesADamagedRecordOrATakenName(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(ConfigMap("ours"))
	e.Create("helm", helmRecord(t, e, e.App, 1, "deployed", ConfigMap("theirs"))+madeByHelm(ConfigMap("theirs"), e.App)+
		Secret("sh.helm.release.v1.damaged.v1", "release", "bm9uc2Vuc2U=").Label("owner", "helm").Label("name", "damaged"))
	require.Empty(t, e.Record(func() {
		assert.Contains(t, e.Fail("import", "-a", e.App, "-y").Stderr, "rename the app first")
		assert.Contains(t, e.Fail("import", "--all", "-y").Stderr, "secret/sh.helm.release.v1.damaged.v1")
	}).Writes())
}
