package state

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

func TestRollbackTarget(t *testing.T) {
	// Each revision is its result, then a word for its manifests, then the revision that it went back to.
	results := map[string]history.Result{"ok": history.Succeeded, "failed": history.Failed, "unfinished": history.Unfinished}
	for name, test := range map[string]struct {
		revisions              []string
		stateless, killedAtEnd bool
		want                   int
	}{
		"no revision":                    {},
		"a single one":                   {revisions: []string{"ok a"}},
		"the one before":                 {revisions: []string{"ok a", "ok b", "ok c"}, want: 2},
		"past a failure":                 {revisions: []string{"ok a", "failed b", "ok c"}, want: 1},
		"from a failure":                 {revisions: []string{"ok a", "ok b", "failed c"}, want: 2},
		"past the same manifests":        {revisions: []string{"ok a", "ok b", "ok b"}, want: 1},
		"where all are the same":         {revisions: []string{"ok a", "ok a"}, want: 1},
		"back from a rollback":           {revisions: []string{"ok a", "ok b", "ok a 1"}, want: 2},
		"an unfinished rollback":         {revisions: []string{"ok a", "ok b", "unfinished a 1"}, want: 1},
		"a rollback killed at its end":   {revisions: []string{"ok a", "ok b", "ok a 1"}, killedAtEnd: true, want: 1},
		"the last deploy stored nothing": {revisions: []string{"ok a", "ok b"}, stateless: true, want: 2},
	} {
		var revisions []history.Revision
		for i, text := range test.revisions {
			words := strings.Fields(text)
			r := history.Revision{Number: i + 1, Result: results[words[0]], Objects: []*resources.Object{resources.New(map[string]any{"data": words[1]})}}
			if len(words) > 2 {
				r.Description = "rollback to " + words[2]
			}
			revisions = append(revisions, r)
		}
		s := &State{KilledAtEnd: test.killedAtEnd, Lookup: record.Lookup{Record: &record.Record{Settings: record.Settings{Stateless: test.stateless}}}}
		got, err := s.RollbackTarget(revisions, func(number int) (history.Revision, error) { return revisions[number-1], nil })
		require.NoError(t, err, name)
		require.Equal(t, test.want, got, name)
	}
}
