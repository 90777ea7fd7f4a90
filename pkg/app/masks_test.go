package app

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

func TestAnImportWithoutStoredValuesIsMasked(t *testing.T) {
	objects, err := resources.Parse("app.yml", []byte(`
{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: correcthorse}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {copy: correcthorse, own: kPnHEW0M6piS1wHA, level: information}}`))
	require.NoError(t, err)
	values := unstoredValues(history.Revision{User: helm.User, Objects: objects})
	require.Equal(t, []string{".data.copy", ".data.own"}, redact.New(values).Fields(objects[1]))
	require.Empty(t, unstoredValues(history.Revision{User: "ada", Objects: objects}))
}
