package resources

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/syntax"
)

// decoder turns one document into objects and collects its mistakes.
type decoder struct {
	parsed

	document *document
	lenient  bool
	// aliasBytes is shared by the whole input, or many small documents could
	// each expand to the limit.
	aliasBytes *atomic.Int64

	list              *Object
	depth, aliasDepth int
	// damaged means that part of the content is missing, so checking it would mislead.
	damaged bool
	// stopped means that a limit was reached.
	stopped bool
}

func (d *decoder) decode() parsed {
	if d.document.err != nil {
		return parsed{errs: []error{fmt.Errorf("%s: %w", d.document.file, d.document.err)}}
	}
	if len(d.document.text) > maxDocumentBytes {
		d.fail(1, "the document is larger than the limit of %d MiB", maxDocumentBytes/mebibyte)
		return d.parsed
	}
	if len(d.document.text) > maxDocumentMarks && countMarks(d.document.text) > maxDocumentMarks {
		d.fail(1, "the document has more than the limit of %d million values", maxDocumentMarks/1_000_000)
		return d.parsed
	}
	root, err := d.document.parse()
	if err != nil {
		line, problem := explainSyntax(d.document.text, err)
		d.fail(line, "%w", problem)
	} else if line, cause := syntax.Misread(d.document.text); line > 0 && !d.lenient {
		d.fail(line, "%w: %s", ErrInvalidYAML, cause)
	} else if root != nil {
		if content := d.value(root); !d.damaged {
			d.collect(root, content, "")
		}
	}
	return d.parsed
}

func (d *decoder) errorAt(line int, format string, args ...any) error {
	at := Source{File: d.document.file, Line: d.document.fileLine(line), Doc: d.document.number}
	return &Error{Source: at, Where: fmt.Sprintf("%s:%d", at.File, at.Line), Err: fmt.Errorf(format, args...)}
}

func (d *decoder) fail(line int, format string, args ...any) {
	if len(d.errs) <= maxMistakes {
		d.errs = append(d.errs, d.errorAt(line, format, args...))
	}
}

// drop reports a node that has no value. A mistake behind an alias has usually
// been reported at its anchor.
func (d *decoder) drop(node *yaml.Node, problem string) {
	d.damaged = true
	if d.aliasDepth == 0 || len(d.errs) == 0 {
		d.fail(node.Line, "%s", problem)
	}
}

// value converts a node to JSON-compatible content. Each use of an alias gets
// its own copy, because objects are edited in place later.
func (d *decoder) value(node *yaml.Node) any {
	d.depth++
	defer func() { d.depth-- }()
	if !d.withinLimits(node) {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
		d.aliasDepth++
		defer func() { d.aliasDepth-- }()
	}
	switch node.Kind {
	case yaml.MappingNode:
		return d.mapping(node)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = d.value(item)
		}
		return list
	default:
		value, err := scalarValue(node)
		if err != nil {
			d.drop(node, err.Error())
		}
		return value
	}
}

func (d *decoder) withinLimits(node *yaml.Node) bool {
	if !d.stopped && d.depth > maxDepth {
		d.stopped, d.damaged = true, true
		d.fail(node.Line, "values are nested deeper than the limit of %d levels", maxDepth)
	}
	if !d.stopped && (d.aliasDepth > 0 || node.Kind == yaml.AliasNode) {
		d.countAliased(unalias(node))
	}
	return !d.stopped
}

func (d *decoder) countAliased(node *yaml.Node) {
	size := int64(aliasedValueBytes + len(node.Value))
	if total := d.aliasBytes.Add(size); total > maxAliasBytes {
		d.stopped, d.damaged = true, true
		if total-size <= maxAliasBytes { // Only the document that crosses the limit says so.
			d.fail(node.Line, "aliases expand to more than the limit of %d MiB", maxAliasBytes/mebibyte)
		}
	}
}

func (d *decoder) mapping(node *yaml.Node) map[string]any {
	if isTemplate(node) {
		d.drop(node, unrenderedTemplate)
		return nil
	}
	content := make(map[string]any, len(node.Content)/2)
	for i := 0; i < len(node.Content) && d.withinLimits(node.Content[i]); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if isMerge(key) {
			d.merge(content, value)
		} else if name, err := keyName(key); err != nil {
			d.drop(key, err.Error())
		} else {
			content[name] = d.value(value)
		}
	}
	// Merged keys can make up for repeated ones in the count.
	if d.aliasDepth == 0 && (len(content) != len(node.Content)/2 || slices.ContainsFunc(node.Content, isMerge)) {
		d.reportRepeats(node)
	}
	return content
}

// merge applies a "<<" key as kubectl does: it overrides the keys above it,
// and of several maps the first wins.
func (d *decoder) merge(content map[string]any, node *yaml.Node) {
	for _, source := range slices.Backward(mergeSources(node)) {
		merged, ok := d.value(source).(map[string]any)
		if !ok && !d.stopped {
			d.drop(source, `the merge key "<<" needs a map or a list of maps`)
		}
		maps.Copy(content, merged)
	}
}

func (d *decoder) reportRepeats(node *yaml.Node) {
	firstLines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		name, err := keyName(key)
		if err != nil || isMerge(key) {
			continue
		}
		first, repeated := firstLines[name]
		if !repeated {
			firstLines[name] = key.Line
			continue
		}
		const mistake = "the key %q is repeated; it is also on line %d"
		if !d.lenient {
			d.fail(key.Line, mistake, name, d.document.fileLine(first))
		} else if len(d.warnings) < maxMistakes {
			d.warnings = append(d.warnings, d.errorAt(key.Line, mistake, name, d.document.fileLine(first)))
		}
	}
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.Tag == "!!merge" }

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// unalias returns the node that an alias stands for, or else the node itself.
func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
