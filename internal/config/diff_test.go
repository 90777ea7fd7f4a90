package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExclusionsHeedTheirMatchers(t *testing.T) {
	const pods = "resourceMatchers: [{apiGroupKindMatcher: {kind: Pod}}]"
	cfg := with(t, "diffAgainstExistingFieldExclusionRules: [{path: [a], "+pods+"}]\ndiffAgainstLastAppliedFieldExclusionRules: [{path: [b], "+pods+"}]")
	const revision = "metadata: {annotations: {deployment.kubernetes.io/revision: '1'}}, "
	for _, c := range []struct{ kind, excluded, untracked string }{
		{"v1 Pod", revision + "b: 1", revision + "a: 1, status: {}"},
		{"apps/v1 Deployment", revision + "a: 1, b: 1", "metadata: {annotations: {}}, a: 1, b: 1, status: {}"},
	} {
		first := object(t, c.kind, revision+"a: 1, b: 1, status: {}")
		second := first.Clone()
		cfg.DropExcluded(first)
		cfg.DropUntracked(second)
		assert.Equal(t, object(t, c.kind, c.excluded), first)
		assert.Equal(t, object(t, c.kind, c.untracked), second)
	}
}

func TestMaskedMaps(t *testing.T) {
	cfg := with(t, "diffMaskRules: [{path: [data], "+matchAll+"}, {path: [list, {allIndexes: true}], "+matchAll+"}]")
	secret := object(t, "v1 Secret", "data: {a: 1}, stringData: {b: 1}, list: [{c: 1}, text]")
	masked := cfg.MaskedMaps(secret)
	assert.Len(t, masked, 3)
	for _, m := range masked {
		clear(m)
	}
	assert.Equal(t, object(t, "v1 Secret", "data: {}, stringData: {}, list: [{}, text]"), secret)
	assert.Empty(t, Default().MaskedMaps(object(t, "v1 ConfigMap", "data: {a: b}")))
}
