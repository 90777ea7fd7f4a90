package lists

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMap(t *testing.T) {
	assert.Equal(t, []string{"2", "1"}, Map([]int{2, 1}, strconv.Itoa))
	assert.Equal(t, []string{}, Map(nil, strconv.Itoa))
}

func TestGroupByKeepsTheOrder(t *testing.T) {
	assert.Equal(t, [][]int{{5, 3}, {4, 2, 6}}, GroupBy([]int{5, 4, 2, 3, 6}, func(n int) int { return n % 2 }))
}
