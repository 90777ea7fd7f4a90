package chart_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/source"
)

func TestJoinedKeepsTheReleaseOfItsOneChart(t *testing.T) {
	shop := with(files{"templates/c.yaml": configMap("c", "")}.write(t))
	plain := source.Files{Paths: []string{files{"more/d.yaml": configMap("d", "")}.write(t) + "/more/d.yaml"}}
	target := source.Target{App: "web", Namespace: "shop", Warn: func(string) {}}

	rendered, err := source.Joined{shop, plain}.Render(t.Context(), target)
	require.NoError(t, err)
	assert.Equal(t, []string{"c", "d"}, result{rendered}.names())
	assert.Equal(t, "shop", rendered.Release.Chart.Name)

	_, err = source.Joined{shop, shop}.Render(t.Context(), target)
	assert.ErrorContains(t, err, "only one chart")
}
