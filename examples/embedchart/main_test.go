package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/source/chart"
)

func TestDeploysTheChart(t *testing.T) {
	cluster := testcluster.Get(t)
	namespace := cluster.Namespace(t)
	run := func(set ...string) string {
		var out strings.Builder
		require.NoError(t, deploy(t.Context(), cluster.Config, namespace, &chart.Source{Ref: "../chart", Values: chart.Values{Set: set}}, &out))
		return out.String()
	}

	assert.Regexp(t, `(?s)^shop 1.0.0: 3 steps, 0 objects unchanged\n.*port-forward -n `+namespace+` service/web`, run())
	assert.Contains(t, run(), ": 0 steps, 3 objects unchanged\n")
	assert.Contains(t, run("replicaCount=1"), ": 1 steps, 2 objects unchanged\n", "the generated key stays")
}
