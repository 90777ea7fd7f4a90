package textdiff

import (
	"github.com/k14s/difflib"
)

const (
	// maxPairs bounds difflib.Diff, which takes 8 bytes for each pair of lines.
	maxPairs = 4_000_000
	// window is how many lines of each side are compared at a time where
	// neither the exact nor the anchored diff will do.
	window = 256
)

// match is the index of one unchanged line on each side.
type match struct{ left, right int }

// align returns the unchanged lines, in order.
func align(a, b []string) []match {
	if fits(a, b) {
		return exact(nil, a, b, match{})
	}
	return alignAtAnchors(a, b, true)
}

// alignAtAnchors returns the unchanged lines of the anchored diff. thorough also looks for more between them.
func alignAtAnchors(a, b []string, thorough bool) []match {
	removed, added := changedLines(a, b)
	matches := make([]match, 0, min(len(a), len(b)))
	var start match
	for {
		end := match{endOfRun(removed, start.left), endOfRun(added, start.right)}
		if thorough && end.left > start.left && end.right > start.right {
			matches = refine(matches, a[start.left:end.left], b[start.right:end.right], start)
		}
		if end.left == len(a) || end.right == len(b) {
			return matches
		}
		matches = append(matches, end)
		start = match{end.left + 1, end.right + 1}
	}
}

func fits(a, b []string) bool { return int64(len(a))*int64(len(b)) <= maxPairs }

func endOfRun(changed []bool, i int) int {
	for i < len(changed) && changed[i] {
		i++
	}
	return i
}

// exact appends the matches of a shortest diff of texts that begin at start.
func exact(matches []match, a, b []string, start match) []match {
	for _, record := range difflib.Diff(a, b) {
		if record.Delta == difflib.Common {
			matches = append(matches, match{start.left + record.LineLeft, start.right + record.LineRight})
		}
	}
	return matches
}

// refine appends the matches inside a changed run, which the anchored diff
// misses because they are lines that occur more than once.
func refine(matches []match, a, b []string, start match) []match {
	sharedA, placesA := shared(a, b)
	sharedB, placesB := shared(b, a)
	for _, m := range slide(sharedA, sharedB) {
		matches = append(matches, match{start.left + placesA[m.left], start.right + placesB[m.right]})
	}
	return matches
}

// shared returns the lines that the other side has too, and their places.
func shared(lines, other []string) (kept []string, places []int) {
	present := make(map[string]bool)
	for _, line := range other {
		present[line] = true
	}
	for i, line := range lines {
		if present[line] {
			kept, places = append(kept, line), append(places, i)
		}
	}
	return kept, places
}

// slide aligns texts a window at a time, until the rest fits the exact diff.
func slide(a, b []string) []match {
	var matches []match
	var at match
	for !fits(a[at.left:], b[at.right:]) {
		found := []match{at}
		if a[at.left] != b[at.right] {
			found = alignWindow(a, b, at)
		}
		switch {
		case len(found) > 0:
			matches = append(matches, found...)
			last := found[len(found)-1]
			at = match{last.left + 1, last.right + 1}
		case len(a)-at.left > len(b)-at.right:
			at.left += window / 2
		default:
			at.right += window / 2
		}
	}
	return exact(matches, a[at.left:], b[at.right:], at)
}

// alignWindow returns the matches in the first half of a window. Those near its
// end may be artefacts of the cut.
func alignWindow(a, b []string, at match) []match {
	found := exact(nil, a[at.left:min(at.left+window, len(a))], b[at.right:min(at.right+window, len(b))], at)
	for i, m := range found {
		if m.left >= at.left+window/2 || m.right >= at.right+window/2 {
			return found[:i]
		}
	}
	return found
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
