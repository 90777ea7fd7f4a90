// Package textdiff compares objects line by line, for people to read.
package textdiff

import (
	"fmt"
	"strings"
)

// Op says on which side a line is.
type Op int

// A line is on both sides, only before, or only after.
const (
	Same Op = iota
	Removed
	Added
)

// Line is one line of a diff.
type Line struct {
	Op Op
	// Left and Right count the lines above this one on each side, which makes
	// them zero-based line numbers.
	Left, Right int
	Text        string
}

// Objects compares two objects as key-sorted YAML, which ends in an empty line.
// A nil object has no lines.
func Objects(before, after map[string]any) ([]Line, error) { return compare(before, after, align) }

func compare(before, after map[string]any, align func(a, b []string) []match) ([]Line, error) {
	left, err := render(before)
	if err != nil {
		return nil, err
	}
	right, err := render(after)
	if err != nil {
		return nil, err
	}
	return linesAround(align(left, right), left, right), nil
}

func render(content map[string]any) ([]string, error) {
	if content == nil {
		return nil, nil
	}
	text, err := YAML(content)
	if err != nil {
		return nil, fmt.Errorf("writing YAML: %w", err)
	}
	return strings.Split(text, "\n"), nil
}

// Lines returns every line of both sides. In each changed run the removed lines
// come first. The diff is the shortest one, except that for very long texts
// some of that is traded for bounded time and memory.
func Lines(before, after []string) []Line { return linesAround(align(before, after), before, after) }

func linesAround(matches []match, before, after []string) []Line {
	lines := make([]Line, 0, len(before)+len(after)-len(matches))
	var left, right int
	for _, m := range append(matches, match{len(before), len(after)}) {
		for ; left < m.left; left++ {
			lines = append(lines, Line{Removed, left, right, before[left]})
		}
		for ; right < m.right; right++ {
			lines = append(lines, Line{Added, left, right, after[right]})
		}
		if left < len(before) {
			lines = append(lines, Line{Same, left, right, before[left]})
			left, right = left+1, right+1
		}
	}
	return lines
}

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
