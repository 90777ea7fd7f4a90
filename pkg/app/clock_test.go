package app

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestPlansGetDifferentTimesThoughTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := planTime(), planTime()
		require.Less(t, first.UnixNano(), second.UnixNano())
	})
}
