package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cli"
	"github.com/deployer/deployer/pkg/project"
)

func TestReferenceIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	require.Equal(t, reference(cli.Commands()), string(stored), "run: go run ./hack/gendocs")
}

func TestSchemaIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../docs/deployer.schema.json")
	require.NoError(t, err)
	schema, err := project.Schema()
	require.NoError(t, err)
	require.Equal(t, string(schema), string(stored), "run: go run ./hack/gendocs")
}
