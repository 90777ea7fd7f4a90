package resources

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// requireSameAsKubectl compares with the path that a manifest takes in kubectl.
func requireSameAsKubectl(t require.TestingT, fields string) {
	text := []byte(configMap("a") + fields + "\n")
	objects, err := Parse("f", text)
	converted, kubectlErr := yaml.YAMLToJSON(text)
	if kubectlErr != nil {
		require.Error(t, err, fields)
		return
	}
	require.NoError(t, err, fields)
	var want map[string]any
	require.NoError(t, json.Unmarshal(converted, &want))
	require.Equal(t, want, objects[0].Object, fields)
}

func TestScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	for scalar := range strings.FieldsSeq(`
		y Y yes Yes YES yEs n no NO on On oN off OFF true True TRUE tRUE false ~ null Null NULL nULL
		0 -0 +1 0644 0o644 0888 0x1F -0x1f 0b101 -0b101 0b-1 0b+1 1_000 1__0 _1 1:30 0x 0x1p2
		9223372036854775807 -9223372036854775808 -9223372036854775809 99999999999999999999
		1.0 -0.0 1. .5 -.5 .5_0 ._5 1.10 1e3 1E+3 1e-7 1e18 1.2345678901234567e18 1e19 1e21 1e999 1e 1.2.3 3.14159265358979
		.inf -.inf +.INF .nan .NaN +Inf Infinity NaN . + =
		2001-12-14 2001-12-14T21:59:43.10Z 500m 1Gi "1" '0644' "yes" "" "<<" "\u00e9"`) {
		requireSameAsKubectl(t, "x: "+scalar)
		requireSameAsKubectl(t, "x:\n  "+scalar+": value")
	}
	for _, fields := range []string{
		"x: 9223372036854775808", "x: <<", "x:", "x: |\n  1\n", "x: >-\n  yes\n",
		"x: !!str 1", "x: !!int '1'", "x: !!int 1.5", "x: !!float 1", "x: !!bool 'yes'", "x: !!null ''", "x: !!null a",
		"x: !!binary aGk=", "x: !!binary //8=", "x: !!binary '?'", "x: !custom 1", "x: !!timestamp 2001-12-14",
		"a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nx: {<<: [*a, *b], p: 3}",
		"a: &a {p: 1}\nx: {p: 2, <<: *a}",
		"a: &a key\nx: {*a : 1}",
		"a: &a [{p: 1}]\nx: {<<: *a}",
		"x: {[a]: b}",
	} {
		requireSameAsKubectl(t, fields)
	}
}

func TestRandomNumbersMeanWhatTheyMeanToKubectl(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	numbers := rapid.SliceOfN(rapid.StringMatching(`[-+]?[0-9.][-+0-9._eEbxo]{0,6}|-?[0-9]{15,22}(\.0)?`), 20, 20)
	rapid.Check(t, func(t *rapid.T) {
		for _, number := range numbers.Draw(t, "numbers") {
			requireSameAsKubectl(t, "x: "+number)
		}
	})
}

func TestJSONThatIsNotYAML(t *testing.T) {
	objects, err := Parse("f", []byte(`{"apiVersion": "deployer/v1", "kind": "Config", "<<"
		: ["\ud83d\ude00\/", "yes", 1.0, 9007199254740993, 0.5, true, null, {}, []]}`))
	require.NoError(t, err)
	require.Equal(t,
		[]any{"😀/", "yes", int64(1), int64(9007199254740993), 0.5, true, nil, map[string]any{}, []any{}},
		objects[0].Object["<<"])
}
