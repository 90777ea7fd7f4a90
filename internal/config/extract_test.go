package config

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

func configMapHolding(text string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: cm, labels: {kapp.k14s.io/config: ''}}\ndata:\n  config.yml: " + strconv.Quote(text) + "\n"
}

func TestExtractSplitsAndMergesInOrder(t *testing.T) {
	input := parse(t, kappHeader+"AdditionalLABELS: {a: first, b: first}\npreflightRules: [{name: CRDUpgradeSafety}]\n---\n"+
		configMapHolding(kappHeader+"additionalLabels: {b: second}\npreflightRules: [{name: PermissionValidation, config: {k: v}}]")+
		"---\napiVersion: example.com/v1\nkind: Config\nmetadata: {name: other}\n")
	cfg, rest, err := Extract(input, nil)
	require.NoError(t, err)
	assert.Equal(t, input[:1], cfg.Documents())
	assert.Equal(t, input[1:], rest)
	assert.Equal(t, map[string]string{"a": "first", "b": "second"}, cfg.AdditionalLabels)
	assert.Equal(t, []string{"CRDUpgradeSafety", "PermissionValidation"}, cfg.Preflights())
	assert.Equal(t, builtinRules(), Default().rules, "the shared default must not change")
}

var mistakes = map[string]string{
	"minimumRequiredVersion: 0.67.0":                                            "needs kapp 0.67.0",
	"minimumRequiredVersion: v0.50.0":                                           "not a version",
	"minimumRequiredVersion: soon":                                              "not a version",
	"rebaseRule: []":                                                            ".rebaseRule: unknown field",
	"rebaseRules: {}":                                                           "must be a list",
	"rebaseRules: [null]":                                                       "is empty",
	"rebaseRules: [{type: remove}]":                                             "needs a path",
	"rebaseRules: [{type: move, path: [a]}]":                                    "must be copy or remove",
	"rebaseRules: [{type: copy, path: [a]}]":                                    "needs sources",
	"rebaseRules: [{type: copy, path: [a], sources: [old]}]":                    ".sources[0]: must be new or existing",
	"rebaseRules: [{type: remove, path: [a], paths: [[b]]}]":                    "not both",
	"rebaseRules: [{type: remove, path: [a, 0, b]}]":                            ".path[1]: must be a key",
	"rebaseRules: [{type: remove, path: [a, {index: 0}]}]":                      "cannot end in an index",
	"rebaseRules: [{type: remove, path: [{index: -1}, a]}]":                     "negative",
	"rebaseRules: [{type: remove, path: [{regex: '('}]}]":                       "missing closing )",
	"rebaseRules: [{type: remove, ytt: {overlayContractV1: {overlay.yml: x}}}]": "ytt excludes",
	"rebaseRules: [{ytt: {}}]":                                                  "overlay.yml",
	"diffMaskRules: [{path: [{regex: a}]}]":                                     "only a rebase rule",
	"diffMaskRules: [{path: [a], resourceMatchers: [{}]}]":                      "exactly one matcher",
	"diffMaskRules: [{path: [a], resourceMatchers: [{notMatcher: {}}]}]":        "needs a matcher",
	"ownershipLabelRules: [{}]":                                                 "needs a path",
	"labelScopingRules: [{path: [a], isDefault: 1}]":                            "true or false",
	"templateRules: [{affectedResources: {objectReferences: [{}]}}]":            "needs a path",
	"diffAgainstExistingFieldExclusionRules: [{path: [{allIndexes: true}]}]":    "cannot end in an index",
	"additionalLabels: {a: 1}":                                                  "must be a string",
	"additionalLabels: {a: b c}":                                                "not a valid label",
	"waitRules: [{conditionMatchers: [{type: Ready, status: True}]}]":           "must be a string",
	"waitRules: [{conditionMatchers: [{type: Ready}]}]":                         "needs a type and a status",
	"waitRules: [{ytt: {funcContractV1: {resource.star: 'def'}}}]":              "1 | def",
	"waitRules: [{ytt: {funcContractV1: {resource.star: 'x = 1'}}}]":            "is_done",
	"changeGroupBindings: [{name: 'a-{nme}'}]":                                  "unknown placeholder",
	"changeGroupBindings: [{name: 'a b'}]":                                      "not a qualified name",
	"changeRuleBindings: [{rules: [upsert after a]}]":                           ".rules[0]: change rule",
	"preflightRules: [{name: Other}]":                                           "unknown preflight check",
	"preflightRules: [{name: CRDUpgradeSafety}, {name: CRDUpgradeSafety}]":      "named twice",
	"fieldRules: [{path: .spec, policy: yield}]":                                "needs resourceMatchers",
	"fieldRules: [{path: .spec, policy: keep}]":                                 "must be fail, force",
	"fieldRules: [{path: spec, policy: yield}]":                                 "not a field path",
}

func TestExtractRefusesMistakes(t *testing.T) {
	for body, want := range mistakes {
		_, _, err := Extract(parse(t, ownHeader+body), nil)
		assert.ErrorContains(t, err, want, body)
		assert.ErrorContains(t, err, "app.yml:3: Config .", body)
	}
}

func TestExtractListsEveryMistake(t *testing.T) {
	_, _, err := Extract(parse(t, ownHeader+"rebaseRules:\n- path: [a]\n  type: move\n- typo: 1\n---\n"+
		configMapHolding(ownHeader+"nope: 1")+"---\n"+configMapHolding("")), nil)
	assert.EqualError(t, err, `app.yml:5: Config .rebaseRules[0].type: must be copy or remove, not "move"
app.yml:6: Config .rebaseRules[1].typo: unknown field
app.yml:12: configmap/cm (v1) cluster: config.yml:3: Config .nope: unknown field
app.yml:18: configmap/cm (v1) cluster: has the label kapp.k14s.io/config, so data["config.yml"] must hold exactly one Config`)
}

func TestExtractWarns(t *testing.T) {
	for body, want := range map[string]string{
		"minimumRequiredVersion: 0.66.0\nnope: 1":                           "app.yml:4: Config .nope: unknown field",
		"fieldRules: [{path: .a, policy: yield, " + matchAll + "}]":         "needs apiVersion deployer/v1",
		"diffAgainstExistingFieldExclusionRules: [{path: [spec]}]":          "matches nothing",
		"waitRules: [{supportsObservedGeneration: true, " + matchAll + "}]": "never become ready",
	} {
		var warnings []error
		cfg, _, err := Extract(parse(t, kappHeader+body), func(err error) { warnings = append(warnings, err) })
		require.NoError(t, err)
		require.Len(t, warnings, 1, body)
		assert.ErrorContains(t, warnings[0], want)
		assert.Empty(t, cfg.FieldRules(object(t, "v1 Pod", "")))
	}
}

func TestBuiltinYAMLIsAValidConfig(t *testing.T) {
	text, err := BuiltinYAML()
	require.NoError(t, err)
	cfg, _, err := Extract(parse(t, string(text)), func(err error) { t.Error(err) })
	require.NoError(t, err)
	builtin := Default()
	assert.Len(t, cfg.RebaseRules, 2*len(builtin.RebaseRules))
	assert.Equal(t, builtin.Template, cfg.Template[len(builtin.Template):])
	assert.Equal(t, builtin.RuleBindings, cfg.RuleBindings[len(builtin.RuleBindings):])
	assert.Empty(t, cfg.IgnoredBySSA())
	pod := object(t, "v1 Pod", "")
	assert.Nil(t, cfg.PrefersExisting(pod, pod))
}

func TestFieldRules(t *testing.T) {
	cfg := with(t, `fieldRules:
- {path: .spec.replicas, policy: yield, managers: [hpa], resourceMatchers: [{apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}}]}
- {path: .spec, policy: force, `+matchAll+`}`)
	force := FieldRule{Path: ".spec", Policy: "force"}
	assert.Equal(t, []FieldRule{{".spec.replicas", "yield", []string{"hpa"}}, force}, cfg.FieldRules(object(t, "apps/v1 Deployment", "")))
	assert.Equal(t, []FieldRule{force}, cfg.FieldRules(object(t, "v1 Pod", "")))
}

// FuzzExtract demands that a Config is refused with its place, or else usable.
func FuzzExtract(f *testing.F) {
	for body := range mistakes {
		f.Add(body)
	}
	f.Add("rebaseRules: [{type: copy, sources: [existing], path: [spec, {regex: a}, {index: 0}, b], " + matchAll + "}]")
	f.Add("ownershipLabelRules: [{path: [spec, a, {allIndexes: true}], " + matchAll + "}]")
	f.Fuzz(func(t *testing.T, body string) {
		input, err := resources.Parse("app.yml", []byte(ownHeader+body))
		if err != nil {
			return
		}
		cfg, _, err := Extract(input, nil)
		if err != nil {
			require.ErrorContains(t, err, "app.yml:")
			return
		}
		o := object(t, "v1 Pod", "spec: {a: [{b: 1}, null, 2], c: null}")
		before := o.Clone()
		_, _ = cfg.Rebase(o, o)
		_, _, _ = cfg.Ordering(o)
		cfg.PrefersExisting(o, o)
		cfg.MaskedMaps(o)
		require.Equal(t, before, o)
		cfg.ApplyLabels(o, "k", "v", "a", ScopeSelectors)
		cfg.DropExcluded(o)
	})
}

func BenchmarkDefault(b *testing.B) {
	for b.Loop() {
		builtinRules()
	}
}

func BenchmarkOneDeployment(b *testing.B) {
	desired := object(b, "apps/v1 Deployment", "metadata: {namespace: ns}, spec: {selector: {matchLabels: {a: b}}, template: {spec: {containers: [{name: c}]}}}")
	live, cfg := desired.Clone(), Default()
	for name, step := range map[string]func(){
		"labels":   func() { cfg.ApplyLabels(desired, "k", "v", "a", ScopeSelectors) },
		"drop":     func() { cfg.DropExcluded(desired) },
		"rebase":   func() { _, _ = cfg.Rebase(desired, live) },
		"ordering": func() { _, _, _ = cfg.Ordering(desired) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}
