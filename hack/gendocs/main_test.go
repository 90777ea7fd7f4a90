package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cli"
)

func TestReferenceIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	require.Equal(t, reference(cli.Commands()), string(stored), "run: go run ./hack/gendocs")
}
