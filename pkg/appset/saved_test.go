package appset

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPlanOfFormat1Opens(t *testing.T) {
	raw, err := os.ReadFile("testdata/format-1/plan.json")
	require.NoError(t, err)
	saved, err := LoadPlan(strings.NewReader(string(raw)))
	require.NoError(t, err)
	plan := saved.Reviewed()
	require.Equal(t, []string{"platform", "production"}, []string{plan.Project, plan.Environment})
	require.Equal(t, new(5), saved.file.MaxDeletes)
	require.Equal(t, [][]int{nil, {0}, {0, 1}}, plan.Order())
	shop, old := plan.Apps[1], plan.Apps[2]
	require.Equal(t, "shop-config", shop.Steps[0].Object().GetName())
	require.Equal(t, 2, shop.Wave)
	require.Equal(t, time.Minute, shop.settings.WaitTimeout)
	require.True(t, old.Left)
	require.Len(t, saved.file.Clusters[0].Apps[2].Removal.Deletes, 1)

	for want, text := range map[string]string{
		"needs a newer deployer":    strings.Replace(string(raw), `"format":1`, `"format":2`, 1),
		"the plan is damaged":       strings.Replace(string(raw), `"wave":2`, `"wave":"2"`, 1),
		"not the plan of a project": `{"kind":"deployer-plan","format":1}`,
	} {
		_, err := LoadPlan(strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
}
