package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These are Helm's conventions in what helm_parity_test.go cannot compare: projects, stored output and flags.

func TestSkippingASchemaHoldsForOneDeploy(t *testing.T) {
	e := withMainContext(NewPlain(t))
	chart := e.Chart(ConfigMap("a"))
	e.File("chart/values.schema.json", `{"required": ["size"]}`)
	writeProject(e, "web, chart: chart, skipSchemaValidation: true")
	e.Run(deployProject...)
	requireRefusal(e, chartArgs(e.WithApp("web"), chart, "--kube-context", "main", "-n", "$NS"), "size", "--skip-schema-validation")
}

func TestCapabilitiesForeseeTheScaleOfACRD(t *testing.T) {
	e := NewPlain(t)
	chart := e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "scales-{{ .Capabilities.APIVersions.Has "$GROUP/v1/Scale" }}"}}`)
	e.File("chart/crds/widget.yaml", CRD("Widget"))
	assert.Contains(t, e.Run("render", "-a", e.App, "--chart", chart).Stdout, "scales-false")
	e.File("chart/crds/widget.yaml", CRD("Widget").With("spec: {versions: [{name: v1, served: true, subresources: {scale: {}}}]}"))
	assert.Contains(t, e.Run("render", "-a", e.App, "--chart", chart).Stdout, "scales-true")
}

func TestAppsOfAProjectShareWhatCRDsHolds(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(Custom("Widget", "{{ .Release.Name }}"))
	shared := CRD("Widget") + Object("rbac.authorization.k8s.io/v1", "ClusterRole", "widgets-$ID")
	e.File("chart/crds/all.yaml", shared)
	writeProject(e, "last, chart: chart, needs: [first]", "first, chart: chart", "beside, chart: chart")
	e.Run("diff", "-e", "test", "--out", "all.plan")
	e.Run("deploy", "--plan", "all.plan", "-y")
	assert.Equal(t, []string{"beside", "first", "last"}, e.Names("widget.$GROUP"))
	requireNoWrite(t, e, deployProject...)
	requireNoWrite(t, e, deployProjectWith("-a", "beside")...)

	// The holder stays the same in any order, and its successor takes over.
	holder := e.Get("crd/widgets.$GROUP").GetLabels()["kapp.k14s.io/app"]
	assert.Equal(t, e.Get("widget.$GROUP/first").GetLabels()["kapp.k14s.io/app"], holder)
	writeProject(e, "beside, chart: chart", "last, chart: chart, needs: [first]", "first, chart: chart")
	requireNoWrite(t, e, deployProject...)
	e.File("chart/crds/all.yaml", shared.Label("edition", "2"))
	writeProject(e, "beside, chart: chart", "last, chart: chart")
	e.Run(deployProject...)
	assert.Equal(t, []string{"beside", "last"}, e.Names("widget.$GROUP"))
	assert.Equal(t, "2", e.Field("clusterrole/widgets-$ID", ".metadata.labels.edition"))
}

func TestALookupShowsTheReleaseOfAnotherApp(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(`
apiVersion: v1
kind: ConfigMap
metadata: {name: "of-{{ .Release.Name }}"}
data:
{{- range without (list "of-db" "of-files") (print "of-" .Release.Name) }}
  {{- $marks := dig "metadata" "annotations" dict (lookup "v1" "ConfigMap" "$NS" .) }}
  {{ . }}: "{{ get $marks "meta.helm.sh/release-namespace" }}/{{ get $marks "meta.helm.sh/release-name" }}"
{{- end }}`)
	e.File("files.yaml", ConfigMap("of-files"))
	writeProject(e, "files", "db, chart: chart, appNamespace: state-$ID, createNamespace: true", "web, chart: chart, needs: [db, files]")
	e.Run(deployProject...)
	want := e.Expand(`{"of-db": "$NS/db", "of-files": "/"}`)
	assert.JSONEq(t, want, e.Field("configmap/of-web", ".data"), "as planned")
	e.Run("deploy", "-a", "alone", "--chart", "./chart", "--context", "main", "-n", "$NS", "-y")
	assert.JSONEq(t, want, e.Field("configmap/of-alone", ".data"), "as stored")
	assert.NotContains(t, e.Get("configmap/of-db").GetAnnotations(), "meta.helm.sh/release-name")
	requireNoWrite(t, e, deployProject...)
}

func TestAnImportReadsListsAndRepeatsAsHelmDid(t *testing.T) {
	e := NewPlain(t)
	chart := e.Chart(ConfigMap("twice") + ConfigMap("twice") + `
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item, annotations: {helm.sh/hook: pre-delete}}}]}
---
{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: post-delete}}, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: last}}]}`)
	e.Helm("install", e.App, chart)
	e.Run("import", "-a", e.App, "-y")
	uid := e.UID("configmap/item")
	e.Run(chartArgs(e, chart)...)
	assert.Equal(t, uid, e.UID("configmap/item"))
	assert.NotContains(t, e.Get("configmap/item").GetAnnotations(), "helm.sh/hook")
	e.Delete()
	assert.Equal(t, []string{"last"}, e.Names("configmap"))
}

// A flag of Helm's that deployer lacks is an error. One that both have must be known to mean the same, or be checked.
func TestFlagsThatHelmHasTooAreReviewed(t *testing.T) {
	e := NewPlain(t)
	const same = `--ca-file --cert-file --create-namespace --debug --devel --help -h --insecure-skip-tls-verify --key-file --keyring
		--kube-insecure-skip-tls-verify --kube-version --api-versions --kubeconfig --labels --namespace -n --no-hooks --output -o --pass-credentials
		--password --plain-http --release-name --repo --reset-then-reuse-values --reuse-values --rollback-on-failure --set --set-file --set-json
		--set-literal --set-string --skip-crds --skip-schema-validation --username --values --verify --version --wait --color`
	const checkedOrDocumented = "-a -f -l -s --history-max"
	flagsIn := func(help Result) (flags []string) {
		for _, match := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(help.Stdout, -1) {
			flags = append(flags, strings.Fields(match[1]+" "+match[2])...)
		}
		require.Contains(t, flags, "--kubeconfig")
		return flags
	}
	for helm, own := range map[string]string{"install": "deploy", "upgrade": "deploy", "template": "render", "rollback": "rollback", "uninstall": "delete"} {
		ours := flagsIn(e.Run(own, "--help-all"))
		shared := slices.DeleteFunc(flagsIn(e.Helm(helm, "--help")), func(flag string) bool { return !slices.Contains(ours, flag) })
		assert.Subset(t, strings.Fields(same+" "+checkedOrDocumented), shared, helm)
	}
}

func TestHelmsHabitsWorkOrFailPlainly(t *testing.T) {
	e := withMainContext(NewPlain(t))
	chart := e.Chart(ConfigMap("a"))
	deploy := func(flags ...string) []string {
		return chartArgs(e, chart, append([]string{"--kube-context", "main", "-n", "$NS"}, flags...)...)
	}
	for flags, says := range map[string]string{
		"-s templates/all.yaml": "--show-only", "-s */all.yaml": "--show-only", "-a batch/v1 -a web": "--api-versions",
		"-f " + e.File("values.yaml", "size: 1"): "--values", "-g": "--app", "-l team=a": "project", "--dry-run": "--diff-run", "--dry-run=server": "--diff-run",
		"--timeout 5m": "--wait-timeout", "--force": "--replace-immutable", "--wait=hookOnly": `"hookOnly"`, "--color never": `"never"`,
		"--kube-context other": "other", "--kube-as-user nobody": `"nobody"`, "--kube-ca-file missing.pem": "missing.pem",
		"--kube-tls-server-name other.example.com": "other.example.com",
	} {
		assert.Contains(t, e.Fail(deploy(strings.Fields(flags)...)...).Stderr, says, flags)
	}
	assert.Contains(t, e.Fail("render", "--offline", "--chart", chart, "-s", "templates/all.yaml").Stderr, "--show-only")

	writeProject(e, "web, chart: chart")
	assert.Contains(t, e.Fail(deployProjectWith("--insecure-skip-tls-verify")...).Stderr, "--kube-insecure-skip-tls-verify")
	assert.Contains(t, e.Fail(deployProjectWith("--kube-apiserver", e.Cluster.Config.Host)...).Stderr, "--server cannot be used")
	assert.Contains(t, e.WithEnv("HELM_KUBEASUSER=nobody").Fail(deploy()...).Stderr, `--as "$HELM_KUBEASUSER"`)
	assert.Contains(t, e.WithEnv("HELM_NAMESPACE=other").Fail(chartArgs(e, chart, "--context", "main")...).Stderr, "HELM_NAMESPACE")
	staging := e.WithEnv("HELM_KUBECONTEXT=staging", "KAPP_KUBECONFIG_CONTEXT=main")
	assert.Contains(t, staging.Fail(chartArgs(e, chart, "-n", "$NS")...).Stderr, "HELM_KUBECONTEXT")
	assert.Contains(t, staging.Fail("import", "-a", "web", "-n", "$NS", "-y").Stderr, "HELM_KUBECONTEXT")
	assert.Empty(t, e.Names("configmap"))

	staging.Run(deploy("--kube-apiserver", e.Cluster.Config.Host)...)
	assert.True(t, e.Exists("configmap/a"))
}
