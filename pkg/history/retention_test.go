package history

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExpiredRevisions(t *testing.T) {
	results := map[rune]Result{'s': Succeeded, 'f': Failed, 'u': Unfinished}
	for _, c := range []struct {
		results string
		keep    int
		expired []int
	}{
		{"ss", 2, nil}, {"ssss", 2, []int{1, 2}}, {"ssfu", 2, []int{1}}, {"sffs", 1, []int{1, 2, 3}}, {"fff", 1, []int{1, 2}}, {"sf", 0, []int{1, 2}},
	} {
		var revisions []Revision
		for i, letter := range c.results {
			revisions = append(revisions, Revision{Number: i + 1, Result: results[letter]})
		}
		require.ElementsMatch(t, c.expired, expired(revisions, c.keep), c)
	}
}
