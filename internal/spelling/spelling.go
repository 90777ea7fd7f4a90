// Package spelling finds the name that a misspelt one stands for.
package spelling

import (
	"slices"
	"strings"
)

// Nearest returns the known name that a few edits make of the given one, or nothing.
func Nearest(name string, known []string) string {
	best, limit := "", min(max(len(name)/3, 2), 8)
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if gap := len(name) - len(candidate); max(gap, -gap) > limit {
			continue
		}
		if edits := Distance(strings.ToLower(name), strings.ToLower(candidate)); edits <= limit && edits < len(name) {
			best, limit = candidate, edits-1
		}
	}
	return best
}

// Distance counts the letters to add, drop, change or swap.
func Distance(a, b string) int {
	table := make([][]int, len(a)+1)
	for i := range table {
		table[i] = make([]int, len(b)+1)
		for j := range table[i] {
			switch {
			case i == 0 || j == 0:
				table[i][j] = i + j
			case a[i-1] == b[j-1]:
				table[i][j] = table[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				table[i][j] = 1 + min(table[i-2][j-2], table[i-1][j], table[i][j-1])
			default:
				table[i][j] = 1 + min(table[i-1][j-1], table[i-1][j], table[i][j-1])
			}
		}
	}
	return table[len(a)][len(b)]
}
