package config

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

type rebaseCase struct{ kind, desired, live, want string }

func (c rebaseCase) run(t *testing.T, cfg *Config) {
	t.Helper()
	want := cmp.Or(map[string]string{asLive: c.live, asDesired: c.desired}[c.want], c.want)
	desired, live := object(t, c.kind, c.desired), object(t, c.kind, c.live)
	desired.Source = resources.Source{File: "app.yml", Line: 7}
	got, err := cfg.Rebase(desired, live)
	require.NoError(t, err)
	assert.Equal(t, object(t, c.kind, want).Object, got.Object)
	assert.Equal(t, desired.Source, got.Source)
	wipe(got.Object)
	assert.Equal(t, object(t, c.kind, c.desired).Object, desired.Object, "desired is changed or shared")
	assert.Equal(t, object(t, c.kind, c.live).Object, live.Object, "live is changed or shared")
}

func wipe(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			wipe(child)
		}
		clear(value)
	case []any:
		for _, child := range value {
			wipe(child)
		}
		clear(value)
	}
}

func TestUserRebaseRules(t *testing.T) {
	const existing = "type: copy, sources: [existing], "
	for _, c := range []struct{ rule, desired, live, want string }{
		{"type: copy, sources: [existing, new], paths: [[a], [b], [c]]", "a: 1, b: 1", "a: 2", "a: 2, b: 1"},
		{"type: copy, sources: [new, existing], paths: [[a], [b]]", "a: 1", "a: 2, b: 2", "a: 1, b: 2"},
		{existing + "path: [a, b, c]", "", "a: {b: {c: [1], d: 2}}", "a: {b: {c: [1]}}"},
		{existing + "path: [a, b, c]", "z: 1", "a: {b: {}}", asDesired},
		{existing + "path: [a, b]", "a: text", "a: {b: 1}", asDesired},
		{existing + "path: [a, {allIndexes: true}, b]", "a: [{}, {}]", "a: [{b: 1}, {b: 2}, {b: 3}]", "a: [{b: 1}, {b: 2}]"},
		{existing + "path: [a, {index: 1}, b]", "a: [{}, {}]", "a: [{b: 1}, {b: 2}]", "a: [{}, {b: 2}]"},
		{existing + "path: [a, {index: 0}, b, c]", "a: [{}]", "a: [{b: {c: 1}}]", asDesired},
		{existing + "path: [a, {regex: oo}]", "a: {boo: 1}", "a: {food: 2, bar: 2}", "a: {boo: 1, food: 2}"},
		{"type: remove, path: [a, {allIndexes: true}, {regex: ^b}]", "a: [{b: 1, ab: 1}, 3]", "", "a: [{ab: 1}, 3]"},
		{"type: remove, path: [spec, clusterIP]", "spec: {}", "spec: {clusterIP: a}", asDesired},
	} {
		t.Run(c.rule, func(t *testing.T) {
			rebaseCase{"v1 Service", c.desired, c.live, c.want}.run(t, with(t, "rebaseRules: [{"+matchAll+", "+c.rule+"}]"))
		})
	}
}

func overlayRule(lines string) string {
	text := "#@ load('@ytt:overlay', 'overlay')\n#@ load('@ytt:data', 'data')\n" + lines
	return "rebaseRules:\n- {" + matchAll + ", ytt: {overlayContractV1: {overlay.yml: " + strconv.Quote(text) + "}}}"
}

const onAll = "#@overlay/match by=overlay.all\n"

func TestOverlay(t *testing.T) {
	cfg := with(t, overlayRule("#@ print('not shown')\n"+onAll+`---
spec:
  sum: #@ data.values.existing.spec.sum + data.values.new.spec.sum
  uid: #@ data.values._current.metadata.uid`))
	const untouched = `text: "#@ (@= 1 @) <a>\n yes", word: "yes", digits: "012", half: 0.5, big: 9007199254740993, nil: null, list: [], map: {}`
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			rebaseCase{"v1 Pod", "spec: {sum: 1, uid: ''}, " + untouched, "metadata: {uid: u}, spec: {sum: 2}, " + untouched,
				"metadata: {uid: u}, spec: {sum: 3, uid: u}, " + untouched}.run(t, cfg)
		})
	}
	group.Wait()
}

func TestOverlayErrors(t *testing.T) {
	for overlay, want := range map[string]string{
		"#@ fail('no way')":                  "no way",
		"---\nanother: document":             "2 documents",
		onAll + "#@overlay/remove\n---\n":    "0 documents",
		onAll + "---\nmetadata: {name: z}\n": "changed the object's kind, namespace or name",
	} {
		o := object(t, "v1 Pod", "")
		_, err := with(t, overlayRule(overlay)).Rebase(o, o)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "pod/x (v1) cluster: app.yml:4: Config .rebaseRules[0]")
	}
}

func TestOverlayErrorQuotesNoSecret(t *testing.T) {
	cfg := with(t, overlayRule("#@ fail(data.values.existing.data.key.upper())"))
	_, err := cfg.Rebase(object(t, "v1 Secret", ""), object(t, "v1 Secret", "data: {key: hunter}"))
	require.ErrorContains(t, err, "line 3 of the script failed")
	assert.NotContains(t, err.Error(), "HUNTER")
}

func TestRebaseRulesInSSA(t *testing.T) {
	cfg := with(t, `rebaseRules:
- {type: copy, sources: [existing, new], paths: [[spec, replicas], [spec, list, {allIndexes: true}, {regex: a}]], `+matchAll+`}
- {type: copy, sources: [new, existing], path: [spec, other], `+matchAll+`}
- {type: remove, path: [spec, other], `+matchAll+`}`)
	found := cfg.PrefersExisting(object(t, "v1 Pod", "spec: {replicas: 1, other: 1, list: [{a: 1}]}"), object(t, "v1 Pod", "spec: {replicas: 2, list: [{}, {ab: 1}]}"))
	assert.Equal(t, "[.spec.list[0].a .spec.list[1].ab .spec.replicas]", fmt.Sprint(found))
	ignored := cfg.IgnoredBySSA()
	require.Len(t, ignored, 2)
	assert.Contains(t, ignored[0], "app.yml:5: Config .rebaseRules[1]: ignored")
	assert.Contains(t, ignored[1], "app.yml:6")

	role := object(t, "rbac.authorization.k8s.io/v1 ClusterRole", "aggregationRule: {a: b}, rules: [{}]")
	assert.Nil(t, Default().PrefersExisting(role, role))
	pull := object(t, "v1 Secret", "metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: ''}}, data: {.dockerconfigjson: a}")
	assert.Equal(t, "[.data..dockerconfigjson]", fmt.Sprint(Default().PrefersExisting(pull, pull)))
	assert.Empty(t, Default().IgnoredBySSA())
}
