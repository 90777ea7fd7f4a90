package app

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/history"
)

func TestExpiredRevisions(t *testing.T) {
	results := map[rune]history.Result{'s': history.Succeeded, 'f': history.Failed, 'u': history.Unfinished}
	for _, c := range []struct {
		results string
		keep    int
		expired []int
	}{
		{"ss", 2, nil}, {"ssss", 2, []int{1, 2}}, {"ssfu", 2, []int{1}}, {"sffs", 1, []int{1, 2, 3}}, {"fff", 1, []int{1, 2}}, {"sf", 0, []int{1, 2}},
	} {
		var revisions []history.Revision
		for i, letter := range c.results {
			revisions = append(revisions, history.Revision{Number: i + 1, Result: results[letter]})
		}
		require.ElementsMatch(t, c.expired, expired(revisions, c.keep), c)
	}
}
