// Package aliases bounds what YAML's aliases add to a text, before a library
// that expands them without a limit gets to read it.
package aliases

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxBytes bounds what aliases add. Each key and value that they repeat counts as its text plus valueBytes.
	maxBytes   = 32 << 20
	valueBytes = 64
)

// Check refuses a text whose aliases pass the limit, or never end. It also looks into strings that hold YAML,
// as an inline patch does. It leaves invalid YAML for the caller's parser to report.
func Check(text []byte) error { return new(Counter).Check(text) }

// Counter applies one limit to several texts. Its zero value is ready for use.
type Counter struct{ added int }

// Check is like the function of that name.
func (c *Counter) Check(text []byte) error {
	if line := c.text(text); line > 0 {
		return fmt.Errorf("line %d: aliases expand to more than the limit of %d MiB", line, maxBytes>>20)
	}
	return nil
}

// text returns the line at which the limit is passed, or 0.
func (c *Counter) text(text []byte) (line int) {
	if !mayHaveAlias(text) {
		return 0
	}
	sizes := map[*yaml.Node]int{}
	for stream := yaml.NewDecoder(bytes.NewReader(text)); line == 0; {
		var document yaml.Node
		if stream.Decode(&document) != nil {
			break
		}
		_, line = c.node(&document, sizes)
	}
	return line
}

// node returns the size of a node once expanded. sizes holds that of each anchor which has ended.
func (c *Counter) node(node *yaml.Node, sizes map[*yaml.Node]int) (size, line int) {
	if node.Kind == yaml.AliasNode {
		size, ended := sizes[node.Alias]
		if c.added += size; !ended || c.added > maxBytes {
			return 0, node.Line
		}
		return size, 0
	}
	if c.text([]byte(node.Value)) > 0 {
		return 0, node.Line
	}
	size = valueBytes + len(node.Value)
	for _, child := range node.Content {
		below, line := c.node(child, sizes)
		if line > 0 {
			return 0, line
		}
		size += below
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size, 0
}

// mayHaveAlias spares nearly all texts a second parse. The zero bytes of UTF-16 would hide its names.
func mayHaveAlias(text []byte) bool {
	if bytes.IndexByte(text, '&') < 0 {
		return false
	}
	return bytes.IndexByte(text, 0) >= 0 || namesAfter(text, "&").HasAny(namesAfter(text, "*").UnsortedList()...)
}

func namesAfter(text []byte, mark string) sets.Set[string] {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	names := sets.New[string]()
	for _, rest := range bytes.Split(text, []byte(mark))[1:] {
		names.Insert(string(rest[:len(rest)-len(bytes.TrimLeft(rest, letters))]))
	}
	return names.Delete("")
}
