package textdiff

import "github.com/k14s/difflib"

// anchoredFrom is the length above which kapp's --diff-anchored takes effect.
const anchoredFrom = 500

// Anchored is Objects as kapp's --diff-anchored has it: in a long object, only the lines
// that occur once on each side, and their unchanged neighbours, count as unchanged.
func Anchored(before, after map[string]any) ([]Line, error) {
	return compare(before, after, func(a, b []string) []match {
		if max(len(a), len(b)) <= anchoredFrom {
			return align(a, b)
		}
		return alignAtAnchors(a, b, false)
	})
}

// changedLines marks the lines that the anchored diff removes and adds. Its records of unchanged lines are not used,
// since it omits those far from a change.
func changedLines(a, b []string) (removed, added []bool) {
	removed, added = make([]bool, len(a)), make([]bool, len(b))
	for _, record := range difflib.AnchoredDiff(a, b) {
		if record.Delta == difflib.LeftOnly {
			removed[record.LineLeft] = true
		}
		if record.Delta == difflib.RightOnly {
			added[record.LineRight] = true
		}
	}
	return removed, added
}
