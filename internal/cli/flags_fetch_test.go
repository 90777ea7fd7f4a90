package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelmsShowOnlyIsNoServer(t *testing.T) {
	deploy, _, err := Commands().Find([]string{"deploy"})
	require.NoError(t, err)
	require.NoError(t, deploy.Flags().Set("chart", "shop"))
	s := &session{flags: deploy.Flags()}
	s.overrides.ClusterInfo.Server = "templates/service.yaml"
	_, err = s.kubeconfigLoader()
	assert.ErrorContains(t, err, "not Helm's --show-only")
}
