package ytt

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEndlessScriptFailsAndHoldsUpNoOther(t *testing.T) {
	const spins = "def is_done(resource):\n  while True:\n    resource = 1\n  end\nend\n"
	usual := timeLimit
	timeLimit = 200 * time.Millisecond
	_, err := IsDone(spins, map[string]any{})
	timeLimit = usual
	require.ErrorIs(t, Withhold(err), errEndless)

	_, err = IsDone(spins, map[string]any{})
	require.ErrorIs(t, err, errEndless)

	result, err := IsDone("def is_done(resource):\n  return {'done': resource.up}\nend\n", map[string]any{"up": true})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"done": true}, result)
}
