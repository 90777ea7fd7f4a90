package generated

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A field may hold a YAML or JSON document, such as a list of users. There the structure
// tells whose password a result is, and the text around it may be that of the next user.

// entry is the scalar of such a document that holds a random part.
type entry struct {
	path, key string
	// prefix and suffix are the scalar's fixed text.
	prefix, suffix string
	// repeated means that another random part has the same key, so only the path tells them apart.
	repeated bool
}

var partMark = regexp.MustCompile(`deployerPart(\d+)x`)

// entriesOf returns each part's entry. It is zero for a part that is fixed, shares its scalar or is in no document.
func entriesOf(parts []part) []entry {
	var text strings.Builder
	for i, p := range parts {
		if p.random {
			fmt.Fprintf(&text, "deployerPart%dx", i)
		} else {
			text.WriteString(p.text)
		}
	}
	entries, keys := make([]entry, len(parts)), map[string]int{}
	for path, scalar := range scalarsIn(text.String()) {
		marks := partMark.FindAllStringSubmatch(scalar, 2)
		if len(marks) != 1 {
			continue
		}
		if i, _ := strconv.Atoi(marks[0][1]); i < len(parts) {
			e := entry{path: path, key: path[strings.LastIndexByte(path, '\n')+1:]}
			e.prefix, e.suffix, _ = strings.Cut(scalar, marks[0][0])
			entries[i] = e
			keys[e.key]++
		}
	}
	for i, e := range entries {
		entries[i].repeated = keys[e.key] > 1
	}
	return entries
}

// find returns what stands in the place of the entry's part in a text with these scalars, or "".
func (e entry) find(text string, scalars map[string]string) string {
	found, starts := strings.CutPrefix(scalars[e.path], e.prefix)
	found, ends := strings.CutSuffix(found, e.suffix)
	// What is escaped in the text would not be the same as a part.
	if !starts || !ends || !strings.Contains(text, found) {
		return ""
	}
	return found
}

// scalarsIn returns the values of a document's maps by path, a step to a line. It leaves out paths that occur twice.
func scalarsIn(text string) map[string]string {
	var document yaml.Node
	if !strings.Contains(text, ":") || yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	scalars := map[string]string{}
	var walk func(node *yaml.Node, path string, isItem bool)
	walk = func(node *yaml.Node, path string, isItem bool) {
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode {
				walk(child, path, true)
			} else if i%2 == 1 {
				at := path + "\n" + itemName(node, child, isItem) + "\n" + node.Content[i-1].Value
				if _, twice := scalars[at]; twice {
					scalars[at] = ""
				} else if child.Kind == yaml.ScalarNode {
					scalars[at] = child.Value
				}
				walk(child, at, false)
			}
		}
	}
	walk(document.Content[0], "", false)
	return scalars
}

// itemName tells a list's item from the others by its name, or else by all its fixed values but one.
func itemName(item, except *yaml.Node, isItem bool) string {
	var values []string
	for i := 1; isItem && i < len(item.Content); i += 2 {
		if value := item.Content[i]; value != except && !partMark.MatchString(value.Value) {
			if slices.Contains(nameKeys, item.Content[i-1].Value) {
				return value.Value
			}
			values = append(values, value.Value)
		}
	}
	return strings.Join(values, " ")
}
