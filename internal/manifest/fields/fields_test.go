package fields

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

func parse(t testing.TB, text string) (content map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &content))
	return content
}

func texts(paths []fieldpath.Path) (printed []string) {
	for _, path := range paths {
		printed = append(printed, path.String())
	}
	return printed
}

const sample = `{
	data: {app: a, app.conf: b}, finalizers: [a/b], args: [one, two],
	containers: [{name: web, image: a, ports: [{containerPort: 80, protocol: TCP}]}, {name: "a,]", image: b}]}`

var sampleOwned = fieldpath.NewSet(
	fieldpath.MakePathOrDie("containers", fieldpath.KeyByFields("name", "web"), "ports", fieldpath.KeyByFields("containerPort", 80, "protocol", "TCP")),
)

var resolutions = map[string][]string{
	`.data.app`:                      {`.data.app`},
	`.data.app.conf`:                 {`.data.app.conf`},
	`.data.ap`:                       nil,
	`.data[0]`:                       nil,
	`.args[1]`:                       {`.args[1]`},
	`.args[2]`:                       nil,
	`.finalizers[="a/b"]`:            {`.finalizers[0]`},
	`.containers[*].image`:           {`.containers[name="web"].image`, `.containers[name="a,]"].image`},
	`.containers[name=web]`:          {`.containers[name="web"]`},
	`.containers[name="a,]"].image`:  {`.containers[name="a,]"].image`},
	`.containers[0].ports[*]`:        {`.containers[name="web"].ports[containerPort=80,protocol="TCP"]`},
	`.containers[name="none"].image`: nil,
}

func TestPatternsResolveAgainstAnObject(t *testing.T) {
	for text, want := range resolutions {
		pattern, err := ParsePattern(text)
		require.NoError(t, err)
		assert.Equal(t, want, texts(pattern.Resolve(parse(t, sample), nil, sampleOwned)), text)
	}
}

func TestMalformedPatternsAreRefused(t *testing.T) {
	for _, text := range []string{"", ".", "spec", ".a[", ".a[]", ".a[name=]", `.a[name="x]`, ".a[0]b", "[0]", ".a\n.b"} {
		_, err := ParsePattern(text)
		assert.Error(t, err, text)
	}
}

// Whatever a pattern names exists, and names itself again when printed.
func FuzzPattern(f *testing.F) {
	for text := range resolutions {
		f.Add(text)
	}
	live := parse(f, sample)
	f.Fuzz(func(t *testing.T, text string) {
		pattern, err := ParsePattern(text)
		if err != nil {
			return
		}
		for _, path := range pattern.Resolve(live, nil, sampleOwned) {
			require.True(t, Has(live, path), path.String())
			printed, err := ParsePattern(path.String())
			require.NoError(t, err)
			require.Equal(t, []string{path.String()}, texts(printed.Resolve(live, nil, sampleOwned)))
		}
	})
}

func TestSatisfies(t *testing.T) {
	for pair, want := range map[string]bool{
		`{live: 500m, written: 0.5}`:                  true,
		`{live: 1Gi, written: 1024Mi}`:                true,
		`{live: {a: 1, default: 2}, written: {a: 1}}`: true,
		`{written: []}`:                               true,
		`{live: [{a: 1, b: 2}], written: [{a: 1}]}`:   true,
		`{live: [a, b], written: [b, a]}`:             false,
		`{live: {a: 1}, written: {a: 1, b: 2}}`:       false,
		`{live: {a: 1}, written: text}`:               false,
		`{live: 1024Mi, written: 1Gi}`:                false,
	} {
		sides := parse(t, pair)
		assert.Equal(t, want, Satisfies(sides["live"], sides["written"]), pair)
	}
}

func TestChangedNamesTheTopmostDifferences(t *testing.T) {
	a, b := parse(t, `{same: 1, map: {a: 1}, list: [1, 2], grown: [1], gone: {a: 1}}`), parse(t, `{same: 1, map: {a: 2}, list: [1, 3], grown: [1, 2]}`)
	assert.Equal(t, []string{".gone", ".grown", ".list[1]", ".map.a"}, texts(Changed(a, b)))
}

func TestOmitRemovesWhatItEmpties(t *testing.T) {
	content := parse(t, `{a: {b: {c: 1}}, list: [{name: k, v: 1}]}`)
	item := fieldpath.KeyByFields("name", "k")
	for _, path := range [][]any{{"a", "b", "c"}, {"list", item, "v"}, {"list", item, "name"}} {
		Omit(content, fieldpath.MakePathOrDie(path...))
	}
	assert.Equal(t, parse(t, `{list: [{name: k}]}`), content)
}

func TestExtractKeepsOwnedValuesInLiveOrder(t *testing.T) {
	live := parse(t, `{other: 1, env: [{name: b, value: 2, theirs: 1}, {name: x}, {name: a, value: 1}]}`)
	owned := parse(t, `{"f:env": {'k:{"name":"a"}': {".": {}, "f:value": {}}, 'k:{"name":"b"}': {"f:value": {}}}}`)
	assert.Equal(t, parse(t, `{env: [{value: 2}, {value: 1}]}`), Extract(live, owned))
}
