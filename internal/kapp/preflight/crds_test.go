package preflight

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/testcluster/stage"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func crd(t *testing.T, scope, version, spec string) *resources.Object {
	return stage.Parse(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com},
spec: {scope: %s, versions: [{name: %s, schema: {openAPIV3Schema: {properties: {spec: %s}}}}]}, status: {storedVersions: [v1]}}`, scope, version, spec))
}

func TestSchemaChanges(t *testing.T) {
	const changed = `"ChangeValidator" validation failed: version "v1", field `
	for name, c := range map[string]struct{ before, after, want string }{
		"new optional field":   {"{properties: {a: {}}}", "{properties: {a: {}, b: {required: [c]}}}", ""},
		"loosened":             {"{minimum: 2, maximum: 3, maxItems: 1, required: [a]}", "{minimum: 1, maximum: 3.5}", ""},
		"wider enum":           {"{enum: [a]}", "{enum: [b, a]}", ""},
		"dropped enum":         {"{enum: [a]}", "{}", ""},
		"same default":         {"{default: {a: [1]}}", "{default: {a: [1]}}", ""},
		"malformed lists":      {"{}", "{enum: 1, required: a}", ""},
		"removed field":        {"{properties: {a: {properties: {b: {}}}}}", "{}", `"NoExistingFieldRemoved" validation failed: version "v1", field "^.spec.a": field removed`},
		"new enum":             {"{}", "{enum: [a]}", changed + `"^.spec": enum constraint added: ["a"]`},
		"narrower enum":        {"{enum: [a, b]}", "{enum: [a]}", changed + `"^.spec": enum values removed: ["b"]`},
		"changed default":      {"{default: 1}", "{default: 2}", changed + `"^.spec": default changed from 1 to 2`},
		"changed type":         {"{type: string}", "{type: integer}", changed + `"^.spec": type changed from "string" to "integer"`},
		"lower maximum":        {"{items: {maximum: 3}}", "{items: {maximum: 2.5}}", changed + `"^.spec[*]": maximum constraint decreased from 3 to 2.5`},
		"higher minimum":       {"{additionalProperties: {minLength: 1}}", "{additionalProperties: {minLength: 2}}", changed + `"^.spec.*": minLength constraint increased from 1 to 2`},
		"new bound":            {"{}", "{maxItems: 2}", changed + `"^.spec": maxItems constraint added: 2`},
		"newly required field": {"{required: [a]}", "{required: [a, b]}", changed + `"^.spec": new required fields added: ["b"]`},
	} {
		t.Run(name, func(t *testing.T) {
			details := unsafeChanges(crd(t, "Cluster", "v1", c.before), crd(t, "Cluster", "v1", c.after))
			if c.want == "" {
				assert.Empty(t, details)
			} else {
				assert.Equal(t, []string{c.want}, details)
			}
		})
	}
}

func TestCRDUpgradeSafety(t *testing.T) {
	live, desired := crd(t, "Namespaced", "v1", "{}"), crd(t, "Cluster", "v2", "{}")
	desired.Source = resources.Source{File: "crd.yml", Line: 3}
	run := func(change diff.Change) error {
		return Run(t.Context(), nil, []string{config.CRDUpgradeSafety}, []*Change{{Change: &change}})
	}
	const where = "\n  for customresourcedefinition/as.example.com (apiextensions.k8s.io/v1) cluster (crd.yml:3)"
	require.EqualError(t, run(diff.Change{Op: diff.Update, Live: live, Desired: desired}),
		`preflight checks failed: running preflight check "CRDUpgradeSafety": `+
			`"NoScopeChange" validation failed: scope changed from "Namespaced" to "Cluster"`+where+"\n"+
			`"NoStoredVersionRemoved" validation failed: stored version "v1" removed`+where)
	assert.NoError(t, run(diff.Change{Op: diff.Create, Desired: desired}))
	assert.NoError(t, run(diff.Change{Op: diff.Delete, Live: live}))
	assert.NoError(t, run(diff.Change{Op: diff.Update, Strategy: diff.Skip, Live: live, Desired: desired}))
}

func TestCheckNames(t *testing.T) {
	assert.NoError(t, Run(t.Context(), nil, Checks, nil))
	assert.ErrorContains(t, Run(t.Context(), nil, []string{"Nope"}, nil), `unknown preflight check "Nope"`)
	assert.ErrorContains(t, Run(t.Context(), nil, []string{config.CRDUpgradeSafety, config.CRDUpgradeSafety}, nil), "duplicate preflight check")
}
