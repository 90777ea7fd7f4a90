package e2e

import (
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"
)

// writeClient writes a project whose chart copies the password of db's Secret, beside one of its own and a checksum of both.
func writeClient(e *Env, db string) {
	e.File("client/Chart.yaml", "{apiVersion: v2, name: client, version: 1.0.0}")
	e.File("client/templates/all.yaml", `{{ $password := dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "db-auth") }}
{{ $own := randAlphaNum 16 | b64enc }}
{apiVersion: v1, kind: Secret, metadata: {name: client-auth}, data: {password: {{ quote $password }}, own: {{ quote $own }}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: client}, spec: {replicas: 0, selector: {matchLabels: {app: client}}, template: {
  metadata: {labels: {app: client}, annotations: {checksum: {{ print $password $own | sha256sum }} } }, spec: {containers: [{name: a, image: a}]}}}}`)
	writeProject(e, db, "client, chart: client, needs: [db]")
}

func requireSamePassword(e *Env) {
	e.t.Helper()
	require.NotEmpty(e.t, e.Field("secret/db-auth", ".data.password"))
	require.Equal(e.t, e.Field("secret/db-auth", ".data.password"), e.Field("secret/client-auth", ".data.password"))
}

func TestAChartLooksUpTheSecretOfItsNeed(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	e.Chart(`{apiVersion: v1, kind: Secret, metadata: {name: db-auth}, stringData: {password: "{{ .Values.password | default (randAlphaNum 16) }}"}}`)
	writeClient(e, "db, chart: chart")
	e.Run(deployProject...)
	requireSamePassword(e)
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())

	writeClient(e, "db, chart: chart, set: {password: hunter2hunter2}")
	key := must(age.GenerateX25519Identity())
	require.NotContains(t, e.Run("diff", "-e", "test", "-c", "--out", "plan", "--encrypt-to", key.Recipient().String()).Output(), "aHVudGVyMmh1bnRlcjI")
	e.Run("deploy", "--plan", "plan", "--identity", e.File("key", Manifest(key.String())), "-y")
	require.Equal(t, "aHVudGVyMmh1bnRlcjI=", e.Field("secret/client-auth", ".data.password"))
}

func TestAChartLooksUpWhatItsNeedMakesAtRunTime(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	writeClient(e, "db")
	// While db starts, its operator writes the Secret.
	runWithOperator := func(image, password string, args ...string) Result {
		deploy := e.Start(args...)
		e.Eventually("db", func() bool { return len(e.Names("pod", "app="+image)) > 0 })
		e.Apply("operator", Secret("db-auth", "password", password))
		e.SetPods("app="+image, Ready)
		return deploy.Wait()
	}
	e.File("db.yaml", Deployment("one", "db").Pods(Unready))
	e.succeeded(runWithOperator("one", "first-password", deployProject...))
	requireSamePassword(e)

	// The plan had nothing for the client to do.
	e.File("db.yaml", Deployment("two", "db").Pods(Unready))
	require.Contains(t, runWithOperator("two", "second-password", deployProject...).Stderr, "more than was approved")
	e.Run(deployProject...)
	requireSamePassword(e)

	e.File("db.yaml", Deployment("three", "db").Pods(Unready))
	key := must(age.GenerateX25519Identity())
	e.Run("diff", "-e", "test", "--out", "plan", "--encrypt-to", key.Recipient().String())
	saved := runWithOperator("three", "third-password", "deploy", "--plan", "plan", "--identity", e.File("key", Manifest(key.String())), "-y")
	require.Contains(t, saved.Stderr, "the chart looks up what has changed")
}

func TestAChartWhoseNeedOwesASecretFailsBeforeItWrites(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	writeClient(e, "db")
	e.File("db.yaml", ConfigMap("db1"))
	for range 2 {
		require.Contains(t, e.Fail(deployProject...).Stderr, "secret/db-auth")
		require.False(t, e.Exists("secret/client-auth") || e.Exists("configmap/client"))
	}
	e.File("db.yaml", ConfigMap("db1")+Secret("db-auth", "password", "from-a-hook").Annotate("helm.sh/hook", "pre-upgrade"))
	e.Run(deployProject...)
	requireSamePassword(e)
}
