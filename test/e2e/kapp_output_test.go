package e2e

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKappDeployOutput(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("cm", "a", "1", "b", "2", "c", "3", "d", "4"))
	result := e.WithStdin("y\n").Deploy(ConfigMap("cm", "a", "1", "b", "22", "c", "3", "d", "4"), "-c", "--yes=false")
	assert.Empty(t, result.Stderr)
	out := regexp.MustCompile(`(?m)^\d+:\d\d:\d\d[AP]M: `).ReplaceAllString(result.Stdout, "TIME: ")
	out = regexp.MustCompile(`^Target cluster 'https://\S+' \(nodes: .*\)`).ReplaceAllString(out, "TARGET")
	out = regexp.MustCompile(`ConfigMap  \d+[sm] +`).ReplaceAllString(out, "ConfigMap  AGE  ")
	assert.Equal(t, e.Expand(`TARGET

@@ update configmap/cm (v1) namespace: $NS @@
  ...
  2,  2     a: "1"
  3     -   b: "2"
      3 +   b: "22"
  4,  4     c: "3"
  5,  5     d: "4"

Changes

Namespace`+strings.Repeat(" ", len(e.NS)-7)+`Name  Kind       Age  Op      Op st.  Wait to    Rs  Ri  `+`
$NS  cm    ConfigMap  AGE  update  -       reconcile  ok  -  `+`

Op:      0 create, 0 delete, 1 update, 0 noop, 0 exists
Wait to: 1 reconcile, 0 delete, 0 noop

Continue? [yN]: y

TIME: ---- applying 1 changes [0/1 done] ----
TIME: update configmap/cm (v1) namespace: $NS
TIME: ---- waiting on 1 changes [0/1 done] ----
TIME: ok: reconcile configmap/cm (v1) namespace: $NS
TIME: ---- applying complete [1/1 done] ----
TIME: ---- waiting complete [1/1 done] ----

Succeeded
`), out)
}

func TestKappDiffOptions(t *testing.T) {
	e := New(t).AsKapp()
	app := Secret("s", "a", "same", "b", "same", "c", "other")
	show := func(flags ...string) string { return e.Deploy(app, append(flags, "--diff-run")...).Stdout }
	assert.Regexp(t, `(?s)a: <-- value not shown \(#1\).*b: <-- value not shown \(#1\).*c: <-- value not shown \(#2\)`, show("-c"))
	assert.Regexp(t, `(?m)^\+ +a: (same|c2FtZQ==)$`, show("-c", "--diff-mask=false", "--diff-line-numbers=false", "--diff-context", "-1"))
	assert.Regexp(t, "^"+e.NS+"\ts\tSecret\t-\tcreate\t-\treconcile\t-\t-\t\n$", show("--tty=false"))
	yaml := show("--diff-changes-yaml", "--diff-mask=false", "--diff-summary=false", "--tty=false")
	assert.True(t, strings.HasPrefix(yaml, "---\n# create: secret/s (v1) namespace: "+e.NS+"\napiVersion: v1\n"), yaml)
	assert.NotRegexp(t, "same|c2FtZQ==|reconcile", yaml)
	assert.Empty(t, e.Names("configmap"))

	envelope := e.kappTable(e.DeployArgs(app, "-c", "--tty=false")...)
	assert.Equal(t, []map[string]string{{
		"namespace": e.NS, "name": "s", "kind": "Secret", "age": "", "op": "create", "op_strategy": "", "wait_to": "reconcile", "reconcile_state": "", "reconcile_info": "",
	}}, envelope.Tables[0].Rows)
	assert.Equal(t, []string{"Op:      1 create, 0 delete, 0 update, 0 noop, 0 exists", "Wait to: 1 reconcile, 0 delete, 0 noop"}, envelope.Tables[0].Notes)
	assert.Len(t, envelope.Blocks, 1)
	assert.Subset(t, envelope.Lines, []string{"@@ create secret/s (v1) namespace: " + e.NS + " @@", "Succeeded"})
}

func TestKappPrintsServerWarnings(t *testing.T) {
	e := New(t).AsKapp()
	both := (Deployment("a", "web:1") + Deployment("b", "web:1")).With("spec: {replicas: 0, template: {spec: {nodeSelector: {beta.kubernetes.io/os: linux}}}}")
	output := e.Deploy(both).Stdout
	assert.Len(t, regexp.MustCompile(`(?m)^Warning: .*beta.kubernetes.io/os.*deprecated`).FindAllString(output, -1), 1)
	assert.NotContains(t, e.Deploy(both).Stdout, "Warning")
	assert.NotContains(t, e.Deploy(both.With("spec: {minReadySeconds: 1}"), "--warnings=false").Stdout, "Warning")
}

func TestKappRefusals(t *testing.T) {
	e := New(t).AsKapp()
	e.WithApp("other").Deploy(ConfigMap("owned"))
	e.Create("test", ConfigMap("labelled").Label(kappKey+"app", "123"))
	const a = "configmap/a (v1) namespace: $NS"
	after := func(name, other string) Manifest {
		return ConfigMap(name).Annotate(kappKey+"change-group", name).Annotate(kappKey+"change-rule", "upsert after upserting "+other)
	}
	for input, text := range map[Manifest]string{
		ConfigMap("owned"): "Ownership errors: - Resource 'configmap/owned (v1) namespace: $NS' is already associated with a different app 'other' namespace: $NS (label '" +
			kappKey + "app=" + e.kappSpec("other").LabelValue + "')",
		ConfigMap("labelled"):                      "is already associated with a different label 'kapp.k14s.io/app=123'",
		ConfigMap("a").Label(kappKey+"is-app", ""): "Disallowed labels errors: - Resource '" + a + "' has a disallowed label 'kapp.k14s.io/is-app'",
		ConfigMap("a") + ConfigMap("a", "b", "c"):  "Uniqueness errors: - Found resource '" + a + "' multiple times with different content",
		"apiVersion: v1\nmetadata: {name: a}":      "Validation errors: - Expected 'kind' on resource '/a (v1) cluster' to be non-empty (file '",
		Custom("Widget", "w"):                      "Expected to find kind '$GROUP/v1/Widget', but did not:",
		"":                                         "kapp: Error: Trying to apply empty set of resources",
		after("a", "b") + after("b", "a"):          "Detected cycle while ordering changes: [" + a + "] -> [configmap/b (v1) namespace: $NS] -> [" + a + "] (found repeated: " + a + ")",
	} {
		e.kappError(e.DeployFails(input), text)
	}
	e.kappError(e.Try("inspect", "-a", e.App), "kapp: Error: App '$APP' (namespace: $NS) does not exist")
	e.kappError(e.DeployFails(ConfigMap("a"), "--yes=false"), "kapp: Error: Asking for confirmation: EOF")
	assert.Equal(t, "kapp: Error: Stopped", strings.TrimSpace(e.WithStdin("n\n").DeployFails(ConfigMap("a"), "--yes=false").Stderr))
	assert.False(t, e.Exists("configmap/$APP"))

	e.Deploy(ConfigMap("a")+ConfigMap("a")+ConfigMap("owned")+ConfigMap("labelled"), "--dangerous-override-ownership-of-existing-resources")
	assert.Equal(t, []string{"a", "labelled", "owned"}, e.Names("configmap", kappKey+"app="+e.kappSpec(e.App).LabelValue))
}

func TestKappApplyErrors(t *testing.T) {
	e := New(t).AsKapp()
	e.Webhook("serviceaccounts", func(a *Admission) error {
		if !a.DryRun && a.Object != nil && a.Object.GetName() == "denied" {
			return errors.New("no")
		}
		return nil
	})
	first := Object("scheduling.k8s.io/v1", "PriorityClass", "first-$ID").Annotate(kappKey+"change-group", "first")
	later := ConfigMap("later").Annotate(kappKey+"change-rule", "upsert after upserting first")
	result := e.DeployFails(Object("v1", "ServiceAccount", "denied")+first+later, "--exit-early-on-apply-error=false")
	assert.Regexp(t, e.Expand(`kapp: Error: create serviceaccount/denied \(v1\) namespace: $NS:
  Creating resource serviceaccount/denied \(v1\) namespace: $NS:
    API server says: admission webhook .* \(reason: .*\)`), result.Stderr)
	assert.True(t, e.Exists("configmap/later"))

	if !SSA {
		var edit sync.Once
		racing := e.Proxy(func(c *Call) {
			if c.Method == http.MethodPut && c.Write > 0 && strings.HasSuffix(c.URL.Path, "/later") {
				edit.Do(func() { e.Patch("operator", "configmap/later", "data: {theirs: x}") })
			}
		})
		result = racing.DeployFails(ConfigMap("later", "ours", "x"), "-p")
		e.kappError(result, "Failed to update due to resource conflict (approved diff no longer matches): ")
		e.kappError(result, "Recalculated diff:")
	}
}

func TestKappWordsForWhatADryRunRefuses(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a", "a", "1").With("immutable: true") + Service("web"))
	e.kappError(e.DeployFails(ConfigMap("a", "a", "2").With("immutable: true")), "kapp: Error: update configmap/a (v1) namespace: $NS: "+
		`Updating resource configmap/a (v1) namespace: $NS: API server says: ConfigMap "a" is invalid: data: Forbidden: field is immutable when `+"`immutable` is set (reason: Invalid)")
	invalid := Service("web").With("spec: {type: Wrong, sessionAffinity: Wrong}")
	result := e.DeployFails(invalid)
	e.kappError(result, `kapp: Error: update service/web (v1) namespace: $NS: Updating resource service/web (v1) namespace: $NS: API server says: Service "web" is invalid:`)
	assert.Regexp(t, `\n\n  - spec.type: .*\n\n(?s:.*)\(reason: Invalid\)\nSee .*app.yaml:\d+`, result.Stderr)
	e.kappError(e.DeployFails(invalid.With("metadata: {name: new}")), "kapp: Error: create service/new (v1) namespace: $NS: Creating resource service/new")
}

func TestKappWaitErrors(t *testing.T) {
	e := New(t).AsKapp()
	const web = "deployment/web (apps/v1) namespace: $NS"
	unready := Deployment("web", "web:1").Pods(Unready)
	e.kappError(e.DeployFails(unready, "--wait-resource-timeout", "1s"), "waiting on reconcile "+web+": Errored: Resource timed out waiting after 1s")
	e.kappError(e.DeployFails(unready, "--wait-timeout", "1s"), "Timed out waiting after 1s for resources: ["+web+"]")
	assert.Equal(t, new(false), e.kappSpec(e.App).LastChange.Successful)

	deploy := e.Start(e.DeployArgs(unready+Job("job", "job:1").Pods(Failed), "--exit-early-on-wait-error=false")...)
	deploy.AwaitOutput("fail: reconcile job/job")
	e.SetPods("app=web", Ready)
	result := deploy.Wait()
	assert.Contains(t, result.Stdout, "ok: reconcile deployment/web")
	e.kappError(result, "waiting on reconcile job/job (batch/v1) namespace: $NS: Finished unsuccessfully (Failed with reason BackoffLimitExceeded: ")

	// What is ready when its time is up has not timed out.
	e.Deploy(ConfigMap("a"), "-p", "--wait-resource-timeout", "1ns")
}
