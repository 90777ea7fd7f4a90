package values

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Origin is where a value was given. Line is 0 if it is not known.
type Origin struct {
	File string
	Line int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Origins returns a function that tells where the file gives the value at a path.
func (d *Document) Origins() func(Path) Origin {
	parsed := sync.OnceValues(func() ([]*yaml.Node, error) { return parseDocuments(d.text) })
	return func(path Path) Origin {
		roots, _ := parsed()
		found, deepest := Origin{File: d.name}, 0
		for _, root := range roots {
			if line, depth := LineAt(root, path); depth > 0 && depth >= deepest {
				found.Line, deepest = d.sourceLine(line), depth
			}
		}
		return found
	}
}

// LineAt follows a path as far as a node has it, and returns the line there and the number of steps.
func LineAt(node *yaml.Node, path Path) (line, depth int) {
	for line = node.Line; depth < len(path); depth++ {
		key, value := childOf(node, path[depth])
		if value == nil {
			break
		}
		line, node = key.Line, value
	}
	return line, depth
}

// childOf returns an item of a list as its own key.
func childOf(node *yaml.Node, step any) (key, value *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	merged := node.Content
	if i, isIndex := step.(int); isIndex && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i], node.Content[i]
	} else if node.Kind == yaml.MappingNode {
		merged = nil
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				merged = append(merged, pair[1])
			} else if pair[0].Value == step {
				return pair[0], pair[1]
			}
		}
	}
	for _, source := range merged {
		if key, value = childOf(source, step); value != nil {
			break
		}
	}
	return key, value
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

// String writes the path as Helm's --set takes it.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		key, isKey := step.(string)
		switch {
		case !isKey:
			fmt.Fprintf(&text, "[%d]", step)
		case i > 0:
			text.WriteString(".")
		}
		text.WriteString(keyEscaper.Replace(key))
	}
	return text.String()
}
