package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConfigRebaseRules(t *testing.T) {
	e := New(t).AsKapp()
	config := kappConfig(`
RebaseRules:
- paths: [[data, kept], [data, {regex: ^theirs-}]]
  type: copy
  sources: [existing, new]
  resourceMatchers: [{apiGroupKindMatcher: {kind: ConfigMap}}]
someLaterField: true`)
	e.Deploy(config + ConfigMap("a", "kept", "first", "n", "1"))
	e.Patch("operator", "configmap/a", "data: {kept: edited, theirs-1: x}")
	e.Deploy(config + ConfigMap("a", "kept", "second", "n", "2"))
	assert.JSONEq(t, `{"kept": "edited", "theirs-1": "x", "n": "2"}`, e.Field("configmap/a", ".data"))
}

func TestConfigOverlayRebaseRule(t *testing.T) {
	e := New(t).AsKapp()
	config := kappConfig(`
rebaseRules:
- {path: [data, dropped], type: remove, resourceMatchers: [{allMatcher: {}}]}
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        data:
          size: #@ max(data.values.existing.data.size, data.values.new.data.size)`)
	e.Deploy(config + ConfigMap("a", "size", "5", "dropped", "x"))
	result := e.Deploy(config + ConfigMap("a", "size", "3", "dropped", "y", "new", "z"))
	if SSA {
		assert.Contains(t, result.Stdout, "Warning: ")
		assert.JSONEq(t, `{"size": "3", "dropped": "y", "new": "z"}`, e.Field("configmap/a", ".data"))
	} else {
		assert.JSONEq(t, `{"size": "5", "new": "z"}`, e.Field("configmap/a", ".data"))
	}
}

func TestConfigConditionWaitRule(t *testing.T) {
	e := New(t).AsKapp()
	app := CRD("Widget") + Custom("Widget", "w").Annotate(kappKey+"change-group", "widgets") +
		ConfigMap("after").Annotate(kappKey+"change-rule", "upsert after upserting widgets") + kappConfig(`
waitRules:
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: $GROUP, kind: Widget}}]
  supportsObservedGeneration: true
  conditionMatchers:
  - {type: Broken, status: "True", failure: true}
  - {type: Up, status: "True", success: true}
  - {type: Starting, status: "True", unblockChanges: true}`)
	condition := func(name string) {
		e.Patch("operator", "widget.$GROUP/w", fmt.Sprintf(`status: {observedGeneration: 1, conditions: [{type: %s, status: "True"}]}`, name), "status")
	}
	e.Deploy(ConfigMap("old"))
	deploy := e.Start(e.DeployArgs(app)...)
	deploy.AwaitOutput("Waiting for generation 1 to be observed")
	assert.False(t, e.Exists("configmap/after"))
	condition("Starting")
	deploy.AwaitOutput("ok: reconcile configmap/after")
	condition("Broken")
	e.kappError(deploy.Wait(), "waiting on reconcile widget/w ($GROUP/v1) namespace: $NS: Finished unsuccessfully (")
	assert.True(t, e.Exists("configmap/old"))
	e.Remove("configmap/old")

	// The table goes by the rule too.
	assert.Equal(t, []string{"w  reconcile fail"}, e.kappTable(e.DeployArgs(app, "--diff-run")...).cells("name", "op", "wait_to", "reconcile_state"))
	condition("Up")
	assert.Empty(t, e.kappOps(app))
}

func TestConfigScriptWaitRule(t *testing.T) {
	e := New(t).AsKapp()
	config := kappConfig(`
waitRules:
- resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]
  ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          if resource.data.phase == "slow":
            return {"done": resource.currentTime > resource.startTime, "successful": False, "message": "too slow"}
          end
          return {"done": resource.data.phase == "up", "successful": True, "message": "phase " + resource.data.phase}
        end`)
	deploy := e.Start(e.DeployArgs(config + ConfigMap("a", "phase", "new"))...)
	deploy.AwaitOutput(" ^ phase new")
	e.Patch("operator", "configmap/a", "data: {phase: up}")
	assert.Zero(t, deploy.Wait().Code)
	e.kappError(e.DeployFails(config+ConfigMap("b", "phase", "slow")), "too slow)")
	e.kappError(e.DeployFails(config+ConfigMap("c")), "waiting on reconcile configmap/c (v1) namespace: $NS: Errored: ")
}

func TestCustomResourcesAreReadyAtOnceForKapp(t *testing.T) {
	e := New(t)
	app := CRD("Widget") + Custom("Widget", "w")
	e.AsKapp().Deploy(app)
	e.Patch("operator", "widget.$GROUP/w", `status: {conditions: [{type: Stalled, status: "True"}]}`, "status")
	assert.Empty(t, e.AsKapp().kappOps(app))
	e.DeployFails(app)
}

func TestConfigLabelAndDiffRules(t *testing.T) {
	e := New(t).AsKapp()
	config := ConfigMap("rules", "config.yml", `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
minimumRequiredVersion: 0.50.0
additionalLabels: {team: web}
ownershipLabelRules: [{path: [spec, pods], resourceMatchers: [{customResourceMatcher: {}}]}]
labelScopingRules: [{path: [spec, selector], resourceMatchers: [{customResourceMatcher: {}}]}]
diffMaskRules: [{path: [spec, keys], resourceMatchers: [{customResourceMatcher: {}}]}]
diffAgainstExistingFieldExclusionRules: [{path: [data, noise], resourceMatchers: [{hasAnnotationMatcher: {keys: [noisy]}}]}]
`).Label(kappKey+"config", "")
	app := func(noise string) Manifest {
		return config + CRD("Widget") + Custom("Widget", "w").With("spec: {selector: {a: b}, keys: {a: hunter2}}") +
			ConfigMap("noisy", "a", "b", "noise", noise).Annotate("noisy", "") + ConfigMap("other", "noise", noise)
	}
	assert.NotContains(t, e.Deploy(app("1"), "-c").Stdout, "hunter2")
	assert.Equal(t, []string{"noisy", "other", "rules"}, e.Names("configmap", "team=web"))
	assert.Regexp(t, `k14s.io/app".*k14s.io/association".*"team"`, e.Field("widget.$GROUP/w", ".spec.pods"))
	assert.JSONEq(t, fmt.Sprintf(`{"a": "b", "%sapp": %q}`, kappKey, e.kappSpec(e.App).LabelValue), e.Field("widget.$GROUP/w", ".spec.selector"))
	assert.Equal(t, []string{"other update"}, e.kappOps(app("2")))
}

func TestMistakesThatMakeKappPanic(t *testing.T) {
	e := New(t).AsKapp()
	rule := func(text string) Manifest { return ConfigMap("a") + kappConfig("rebaseRules: [%s]", text) }
	for _, args := range [][]string{
		e.DeployArgs(rule("{path: [a], type: copy, sources: [new], resourceMatchers: [{}]}")),
		e.DeployArgs(rule("{path: [a], type: move, resourceMatchers: [{allMatcher: {}}]}")),
		e.DeployArgs(rule("{path: [a, 1, b], type: remove, resourceMatchers: [{allMatcher: {}}]}")),
		e.DeployArgs(ConfigMap("a") + kappConfig("minimumRequiredVersion: 9.0.0")),
		e.DeployArgs(ConfigMap("a").Annotate(kappKey+"nonce", "1")),
		e.DeployArgs(ConfigMap("a"), "--filter-labels", "a in b"),
		e.DeployArgs(ConfigMap("a"), "--filter-age", "5m"),
		e.DeployArgs(ConfigMap("a"), "--column", "nonsense"),
	} {
		e.kappError(e.Try(args...), "")
	}
	assert.Contains(t, fmt.Sprint(e.envelopeOf(e.DeployFails(ConfigMap("a"), "--json", "--yes=false")).Lines), "kapp: Error: Cannot ask for confirmation with --json")
	assert.Empty(t, e.Names("configmap"), "not even a record is left")
}

func TestPreflightPermissions(t *testing.T) {
	e := New(t).AsKapp()
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"}, Rule{Verbs: "get list watch", Resources: "*"}, Rule{Verbs: "create update patch", Resources: "roles"})
	pod := ConfigMap("a") + Object("v1", "Pod", "p").With("spec: {containers: [{name: a, image: a}]}")
	const failed = `preflight checks failed: running preflight check "PermissionValidation": `
	user.Deploy(pod, "--preflight", "PermissionValidation", "--diff-run")
	result := user.DeployFails(pod, "--preflight", "PermissionValidation")
	e.kappError(result, failed)
	e.kappError(result, `not permitted to "create" /v1, Resource=pods`)
	role := Object("rbac.authorization.k8s.io/v1", "Role", "r").With(`rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]`)
	e.kappError(user.DeployFails(role+kappConfig("preflightRules: [{name: PermissionValidation}]")),
		failed+`potential privilege escalation, not permitted to "create" rbac.authorization.k8s.io/v1, Kind=Role`)
	user.DeployFails(ConfigMap("a"), "--preflight", "Nonsense")
	assert.Empty(t, e.Names("configmap"))
	user.Deploy(ConfigMap("a"), "--preflight", "PermissionValidation,CRDUpgradeSafety")
}

func TestPreflightCRDUpgrade(t *testing.T) {
	e := New(t).AsKapp()
	versions := func(name, size string) Manifest {
		return CRD("Widget").With("spec: {versions: [{name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: %s}}}}}]}", name, size)
	}
	e.Deploy(versions("v1", "9"))
	const failed = `preflight checks failed: running preflight check "CRDUpgradeSafety": `
	check := []string{"--preflight", "CRDUpgradeSafety"}
	e.kappError(e.DeployFails(versions("v1", "9").With("spec: {scope: Cluster}"), check...), `"NoScopeChange" validation failed: scope changed from "Namespaced" to "Cluster"`)
	e.kappError(e.DeployFails(versions("v2", "9"), check...), `"NoStoredVersionRemoved" validation failed: stored version "v1" removed`)
	e.kappError(e.DeployFails(versions("v1", "5"), check...), failed)
	e.Deploy(versions("v1", "10"), check...)
}

func TestPrintedConfigIsValidInput(t *testing.T) {
	e := New(t).AsKapp()
	app := Deployment("web", "web:1") + Service("web")
	e.Deploy(app)
	assert.Empty(t, e.kappOps(app+YAML("%s", e.Run("deploy-config").Stdout)))
}

func TestDeleteIgnoresConfig(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a") + ConfigMap("b") + kappConfig(`
changeGroupBindings: [{name: all, resourceMatchers: [{allMatcher: {}}]}]
changeRuleBindings: [{rules: [delete before deleting all], resourceMatchers: [{allMatcher: {}}]}]`))
	e.Delete()
	assert.Empty(t, e.Names("configmap"))
}

func TestMaskRulesHoldWhereverObjectsAreShown(t *testing.T) {
	e := New(t)
	config := kappConfig("diffMaskRules: [{path: [data], resourceMatchers: [{allMatcher: {}}]}]")
	m := config + ConfigMap("a", "password", "hunter2")
	e.Deploy(m)
	m += Object("core/v1", "Secret", "misspelt").With("stringdata: {password: hunter4}")
	assert.NotContains(t, e.Run("tools", "inspect", "-f", e.File("a.yml", m), "--raw").Stdout, "hunter")
	file, other := e.File("a.yml", m), e.File("b.yml", config+ConfigMap("a", "password", "hunter3"))
	for _, args := range [][]string{
		{"inspect", "-a", e.App, "--raw", "--managed-fields"},
		{"tools", "inspect", "-f", file, "--raw", "--filter-kind", "ConfigMap"},
		{"diff", "-f", other, "--file2", file, "--filter-kind", "ConfigMap"},
	} {
		shown := e.Run(args...).Output()
		assert.Contains(t, shown, "value not shown", args)
		assert.NotContains(t, shown, "hunter", args)
		assert.Contains(t, e.Run(append(args, "--diff-mask=false")...).Stdout, "hunter2", args)
	}
}
