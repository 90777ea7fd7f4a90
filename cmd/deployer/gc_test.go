package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALargerHeapGrowsByLess(t *testing.T) {
	for megabytes, percent := range map[int64]int{0: 700, 8: 300, 16: 100, 80: 100, 100: 60, 128: 25, 5000: 25} {
		assert.Equal(t, percent, growthPercent(megabytes<<20), "%d MB", megabytes)
	}
}
