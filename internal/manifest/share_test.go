package manifest

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/pkg/resources"
)

func TestShareKeepsBothObjectsAsTheyAre(t *testing.T) {
	parse := func(value string) *resources.Object {
		o := resources.New(nil)
		require.NoError(t, yaml.Unmarshal([]byte("{metadata: {name: a}, spec: {same: {a: [1]}, value: "+value+"}}"), &o.Object))
		return o
	}
	values := []string{"null", "1", "'1'", "{}", "[]", "{a: null}", "{b: null}", "{a: 1}", "{a: 1, b: 2}", "[1]", "[1, 2]", "[{a: 1}]", "[{a: 2}]"}
	for _, ours := range values {
		for _, theirs := range values {
			o, with := parse(ours), parse(theirs)
			shared := Share(o, with)
			assert.Equal(t, parse(ours), shared, "%s with %s", ours, theirs)
			assert.Equal(t, reflect.ValueOf(Map(with.Object, "spec", "same")).Pointer(), reflect.ValueOf(Map(shared.Object, "spec", "same")).Pointer())
			shared.SetName("edited")
			assert.Equal(t, []any{parse(ours), parse(theirs)}, []any{o, with})
		}
	}
}
