package summary

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/ui/textdiff"
)

// pair is a list item before and after. Either side may be absent.
type pair struct {
	name          string
	before, after any
}

// itemKeys are the fields that can identify a list item, in order of preference.
var itemKeys = []string{"name", "alert", "record", "mountPath", "containerPort", "port", "host", "path", "key", "type"}

// pairItems pairs by a field that names every item, or else by content.
func pairItems(before, after []any) (pairs []pair, reordered bool) {
	for _, key := range itemKeys {
		was, wasNamed := itemNames(before, key)
		is, isNamed := itemNames(after, key)
		if wasNamed && isNamed {
			return pairByName(before, after, was, is)
		}
	}
	return pairByContent(before, after), false
}

// itemNames returns each item's value for key, if all have one. A repeated name, such as an alert with several
// severities, gets a number.
func itemNames(list []any, key string) (names []string, ok bool) {
	seen := map[string]int{}
	for _, item := range list {
		content, _ := item.(map[string]any)
		var name string
		switch value := content[key].(type) {
		case string:
			name = quoteIfNeeded(value)
		case int64:
			name = strconv.FormatInt(value, 10)
		default:
			return nil, false
		}
		// This cannot collide with a real name, because one with a space is quoted.
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s #%d", name, seen[name])
		}
		names = append(names, name)
	}
	return names, true
}

func pairByName(before, after []any, was, is []string) (pairs []pair, reordered bool) {
	unpaired := make(map[string]int, len(was))
	for i, name := range was {
		unpaired[name] = i
	}
	var oldPositions []int
	for i, name := range is {
		next := pair{name, absent{}, after[i]}
		if old, found := unpaired[name]; found {
			next.before, oldPositions = before[old], append(oldPositions, old)
			delete(unpaired, name)
		}
		pairs = append(pairs, next)
	}
	for i, name := range was {
		if _, found := unpaired[name]; found {
			pairs = append(pairs, pair{name, before[i], absent{}})
		}
	}
	return pairs, !slices.IsSorted(oldPositions)
}

// pairByContent treats a run of removed items and an equally long run of added ones as edits. An item is named by its
// new index, or by its old one if it is removed.
func pairByContent(before, after []any) []pair {
	var pairs, removed, added []pair
	endRun := func() {
		if len(removed) == len(added) {
			for i := range added {
				added[i].before = removed[i].before
			}
			removed = nil
		}
		pairs, removed, added = append(append(pairs, removed...), added...), nil, nil
	}
	digestOf := func(item any) string { return digest.Of(item) }
	for _, line := range textdiff.Lines(lists.Map(before, digestOf), lists.Map(after, digestOf)) {
		switch line.Op {
		case textdiff.Removed:
			removed = append(removed, pair{strconv.Itoa(line.Left), before[line.Left], absent{}})
		case textdiff.Added:
			added = append(added, pair{strconv.Itoa(line.Right), absent{}, after[line.Right]})
		default:
			endRun()
		}
	}
	endRun()
	return pairs
}
