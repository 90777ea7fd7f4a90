package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEditChangesOnePercentOfEveryKind(t *testing.T) {
	a, err := openApp(t.Context(), "800")
	require.NoError(t, err)
	require.Len(t, a.objects, 800)

	edited := map[string]int{}
	for _, o := range a.withEdit("mark").objects {
		if o.GetAnnotations()[editAnnotation] == "mark" {
			edited[o.GetKind()]++
		}
	}
	assert.Equal(t, map[string]int{"Deployment": 2, "Service": 2, "ConfigMap": 2, "Secret": 2}, edited)
}

func TestLongestSequence(t *testing.T) {
	at := func(start, end int64) span { return span{time.Unix(start, 0), time.Unix(end, 0)} }
	assert.Equal(t, 1, longestSequence([]span{at(0, 5), at(1, 6), at(2, 7)}))
	assert.Equal(t, 3, longestSequence([]span{at(0, 20), at(11, 15), at(0, 5), at(6, 10), at(6, 9)}))
}

func TestTargetsAreJudgedPerMode(t *testing.T) {
	took := func(tool string, wall time.Duration) *result {
		r := &result{app: "1000", tool: tool}
		r.add(create, figures{wall: wall})
		return r
	}
	all := results{took(deployer, 2*time.Second), took(deployerSSA, 10*time.Second), took(kubectl, 5*time.Second)}
	text := targetsTable(all[:2], all.targets)
	assert.Contains(t, text, "| create: times as fast as kubectl | 2.5 (≥ 1, met) | 0.5 (≥ 1, **missed**) |")
	assert.Contains(t, text, "| create: times as fast as helm | not measured |")
	assert.Contains(t, text, "| unchanged deploy: times as fast as kubectl | not measured |")
}
