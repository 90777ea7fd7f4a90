package resources

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// locate follows a field path as far as the nodes have it. It returns the last
// node that it reached, and the line of that node's key or list item.
func locate(node *yaml.Node, path string) (*yaml.Node, int) {
	line := node.Line
	for path != "" {
		var start, next *yaml.Node
		if parent := unalias(node); parent.Kind == yaml.MappingNode {
			start, next, path = findField(parent, strings.TrimPrefix(path, "."))
		} else if parent.Kind == yaml.SequenceNode {
			next, path = findItem(parent, path)
			start = next
		}
		if next == nil {
			break
		}
		node, line = next, start.Line
	}
	return node, line
}

// findField returns the longest key that the path starts with, since keys may
// contain dots.
func findField(mapping *yaml.Node, path string) (key, value *yaml.Node, rest string) {
	longest := -1
	for pair := range slices.Chunk(entries(mapping), 2) {
		name, _ := keyName(pair[0])
		tail, found := strings.CutPrefix(path, name)
		// Of equal keys the last one holds.
		if found && len(name) >= longest && (tail == "" || tail[0] == '.' || tail[0] == '[') {
			key, value, rest, longest = pair[0], pair[1], tail, len(name)
		}
	}
	return key, value, rest
}

// entries returns a map's keys and values in turn, with merge keys expanded.
func entries(mapping *yaml.Node) []*yaml.Node {
	if !slices.ContainsFunc(mapping.Content, isMerge) {
		return mapping.Content
	}
	var all []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		if !isMerge(pair[0]) {
			all = append(all, pair...)
			continue
		}
		for _, source := range slices.Backward(mergeSources(pair[1])) {
			all = append(all, entries(unalias(source))...)
		}
	}
	return all
}

// findItem returns the first list item that a leading [2], [*], [="text"] or
// [name="web",port=80] selects.
func findItem(list *yaml.Node, path string) (item *yaml.Node, rest string) {
	// The server's errors for a wrong type leave positions out.
	if len(list.Content) == 1 && strings.HasPrefix(path, ".") {
		return list.Content[0], path
	}
	terms, rest := cutSelector(path)
	if len(terms) == 0 {
		return nil, ""
	}
	index, err := strconv.Atoi(terms[0])
	if err != nil {
		index = slices.IndexFunc(list.Content, func(item *yaml.Node) bool { return matchesTerms(item, terms) })
	}
	if index < 0 || index >= len(list.Content) {
		return nil, ""
	}
	return list.Content[index], rest
}

// cutSelector splits a leading "[...]" at the commas outside quotes.
func cutSelector(path string) (terms []string, rest string) {
	if !strings.HasPrefix(path, "[") {
		return nil, ""
	}
	start := 1
	for i := start; i < len(path); i++ {
		switch path[i] {
		case '"':
			if quoted, err := strconv.QuotedPrefix(path[i:]); err == nil {
				i += len(quoted) - 1
			}
		case ',':
			terms, start = append(terms, path[start:i]), i+1
		case ']':
			return append(terms, path[start:i]), path[i+1:]
		}
	}
	return nil, ""
}

// matchesTerms lets an item lack a key as long as another one matches, because
// the server's paths include defaulted keys such as a port's protocol.
func matchesTerms(item *yaml.Node, terms []string) bool {
	matched := false
	for _, term := range terms {
		name, want, _ := strings.Cut(term, "=")
		if text, err := strconv.Unquote(want); err == nil {
			want = text
		}
		field, _ := locate(item, name)
		switch {
		case term == "*":
			return true
		case field == item && name != "":
		case unalias(field).Value != want:
			return false
		default:
			matched = true
		}
	}
	return matched
}
