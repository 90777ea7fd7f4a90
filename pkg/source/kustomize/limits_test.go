package kustomize

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

func TestRunawayInputStopsAtALimit(t *testing.T) {
	vast := "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\na0: &a0 [x]\n"
	for i := range 40 {
		vast += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	fan := map[string]string{"kustomization.yaml": "resources: [d0]", "d30/kustomization.yaml": "namePrefix: a"}
	for i := range 30 {
		fan[fmt.Sprintf("d%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../d%d, ../d%[1]d]", i+1)
	}
	const expand = `: line \d+: aliases expand to more than the limit of 32 MiB`
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"kustomization":   {map[string]string{"kustomization.yaml": vast}, "kustomization.yaml" + expand},
		"resource":        {map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": web + "---\n" + vast}, "a.yaml" + expand},
		"endless alias":   {map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": web + "a: &a [*a]"}, "a.yaml" + expand},
		"patch":           {map[string]string{"kustomization.yaml": "patches: [{path: a.yaml}]", "a.yaml": vast}, "a.yaml" + expand},
		"inline patch":    {map[string]string{"kustomization.yaml": "patches:\n- patch: " + strconv.Quote(vast)}, "kustomization.yaml" + expand},
		"includes itself": {map[string]string{"kustomization.yaml": "resources: [.]"}, "cycle detected"},
		"fans out":        {fan, "d30/kustomization.yaml: it is included more than the limit of 1000 times"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, c.files)
			_, _, err := build(t.Context(), ".")
			require.Regexp(t, c.want, err)
		})
	}
	_, _, err := patchSet{List: []Patch{{Patch: vast}}}.apply(t.Context(), parse(t, web))
	require.Regexp(t, "patch 1"+expand, err)

	doubling := ""
	for i := range 40 {
		doubling += fmt.Sprintf("- {op: copy, from: /spec, path: /spec/a%d}\n", i)
	}
	_, _, err = patchSet{List: []Patch{{Patch: doubling, Target: &types.Selector{}}}}.apply(t.Context(), parse(t, web))
	require.ErrorContains(t, err, "exceeding the limit")
}

func TestNoBuildSeesAnothersSchema(t *testing.T) {
	const patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: web, image: new}]}}}}"
	patched := "resources: [web.yaml]\npatches: [{patch: '" + patch + "'}]\n"
	inFolder(t, map[string]string{
		"plain/kustomization.yaml": patched, "plain/web.yaml": web,
		"own/kustomization.yaml": patched + "openapi: {path: schema.json}", "own/web.yaml": web,
		"own/schema.json": `{"definitions": {"apps.Deployment": {"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Other"}]}}}`,
	})
	containers := func(objects []*resources.Object, _ any, err error) int {
		require.NoError(t, err)
		return len(manifest.Maps(objects[0].Object, "spec", "template", "spec", "containers"))
	}
	for range 2 {
		require.Equal(t, 1, containers(build(t.Context(), "own")), "as in kubectl, that schema does not say how containers merge")
		require.Equal(t, 2, containers(patchSet{List: []Patch{{Patch: patch}}}.apply(t.Context(), parse(t, web))))
		require.Equal(t, 2, containers(build(t.Context(), "plain")))
	}
}
