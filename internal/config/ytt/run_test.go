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

func TestAScriptPastALimitIsStopped(t *testing.T) {
	for body, want := range map[string]error{
		"return is_done(resource)":                                   errTooDeep,
		"l = []\n  l.append(l)\n  return {'done': l}":                errTooDeep,
		"s = 'x'\n  while True:\n    s += s\n  end":                  errTooBig,
		"l = []\n  while True:\n    l.append('x' * 10000000)\n  end": errTooBig,
	} {
		_, err := IsDone("def is_done(resource):\n  "+body+"\nend\n", map[string]any{})
		require.ErrorIs(t, Withhold(err), want, body)
		assert.Nil(t, current, "its process is gone")
	}
}

func TestAScriptMayRecurseAndOutliveAnIdleWorker(t *testing.T) {
	const script = "def depth(n):\n  return 0 if n == 0 else 1 + depth(n - 1)\nend\ndef is_done(resource):\n  return {'n': depth(1000)}\nend\n"
	for range 2 {
		result, err := IsDone(script, map[string]any{})
		require.NoError(t, err)
		assert.Equal(t, map[string]any{"n": int64(1000)}, result)
		current.kill.Reset(0)
		require.ErrorContains(t, current.wait(), "killed")
	}
}
