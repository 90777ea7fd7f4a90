package app_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

func TestCompareFilesNumbersMaskedValuesInOrder(t *testing.T) {
	var text []byte
	for i := range 20 {
		text = fmt.Appendf(text, "---\n{apiVersion: v1, kind: Secret, metadata: {name: s%02d}, stringData: {key: v%[1]d}}\n", i)
	}
	secrets, err := resources.Parse("app.yml", text)
	require.NoError(t, err)
	changes, err := app.CompareFiles(nil, secrets, false)
	require.NoError(t, err)
	require.Len(t, changes, 20)
	for i, change := range changes {
		require.Equal(t, map[string]any{"key": fmt.Sprintf("<-- value not shown (#%d)", i+1)}, change.After.Object["data"])
	}
}
