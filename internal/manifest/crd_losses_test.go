package manifest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

func TestCRDLosses(t *testing.T) {
	crd := func(versions string) *resources.Object {
		objects, err := resources.Parse("crd.yml", fmt.Appendf(nil,
			"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\nspec: {versions: [%s]}", versions))
		require.NoError(t, err)
		return objects[0]
	}
	v1 := func(spec string) string {
		return "{name: v1, schema: {openAPIV3Schema: {properties: {spec: " + spec + "}}}}"
	}
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"only gains":       {v1("{properties: {a: {type: string}}}"), v1("{properties: {a: {type: string, description: x}, b: {}}}") + ", {name: v2}", nil},
		"a version":        {"{name: v1}, {name: v2}", "{name: v1}", []string{"version v2"}},
		"no longer served": {"{name: v1}", "{name: v1, served: false}", []string{"version v1"}},
		"a field":          {v1("{properties: {a: {}, b: {}}}"), v1("{properties: {a: {}}}"), []string{"v1 .spec.b"}},
		"in a list":        {v1("{items: {properties: {a: {}}}}"), v1("{items: {}}"), []string{"v1 .spec[*].a"}},
		"in a map":         {v1("{additionalProperties: {properties: {a: {}}}}"), v1("{additionalProperties: {}}"), []string{"v1 .spec.*.a"}},
		"becomes a map":    {v1("{properties: {a: {type: string}}}"), v1("{additionalProperties: {type: string}}"), nil},
		"unknown fields":   {v1("{x-kubernetes-preserve-unknown-fields: true}"), v1("{}"), []string{"v1 .spec.*"}},
		"another type":     {v1("{type: object}"), v1("{type: string}"), []string{"v1 .spec"}},
		"fewer values":     {v1("{enum: [a, b]}"), v1("{enum: [a]}"), []string{"v1 .spec (some values)"}},
		"any value":        {v1("{enum: [a, b]}"), v1("{}"), nil},
	} {
		assert.Equal(t, c.want, CRDLosses(crd(c.before), crd(c.after)), name)
	}
}
