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
		if edits := distance(strings.ToLower(name), strings.ToLower(candidate)); edits <= limit && edits < len(name) {
			best, limit = candidate, edits-1
		}
	}
	return best
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
