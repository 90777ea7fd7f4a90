package summary

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// manyTexts is how many different long values must share an edit for it to be listed separately.
const manyTexts = 5

// splitOffCommonEdits moves each one-line edit that many long values share, such as a plugin's version in
// every dashboard, into a statement of its own. It is then shown once, and each value's excerpt has room for
// the edits that only it has.
func splitOffCommonEdits(entries []entry) {
	texts := map[string]sets.Set[string]{}
	for _, e := range entries {
		for _, s := range e.statements {
			for _, r := range s.runs {
				if len(r.removed) == 1 && len(r.added) == 1 {
					texts[r.key()] = sets.New(s.digest).Union(texts[r.key()])
				}
			}
		}
	}
	isCommon := func(r run) bool { return texts[r.key()].Len() >= manyTexts }
	for i, e := range entries {
		var split []statement
		for _, s := range e.statements {
			split = append(split, s.split(isCommon)...)
		}
		entries[i].statements = split
	}
}

func (s statement) split(isCommon func(run) bool) []statement {
	if !slices.ContainsFunc(s.runs, isCommon) {
		return []statement{s}
	}
	var parts []statement
	var own []run
	for _, r := range s.runs {
		if !isCommon(r) {
			own = append(own, r)
			continue
		}
		common := newField(Changed, s.path[:1])
		r.times = 1
		common.Note, common.Lines, common.digest, common.long = "(the same edit inside each one's text)", r.lines(2), r.key(), true
		parts = append(parts, statement{common, s.effect})
	}
	if len(own) > 0 {
		s.describe(own)
		parts = append(parts, s)
	}
	return parts
}

func (r run) key() string { return fmt.Sprintf("%q %q", r.removed, r.added) }
