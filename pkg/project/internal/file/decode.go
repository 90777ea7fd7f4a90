package file

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
)

// Aliases can make a small file endless or vast.
const (
	maxNodes = 1_000_000
	maxDepth = 100
)

// decoder fills the file's types by their tags. The YAML library's own cannot
// keep lines, and names no keys that would be right.
type decoder struct {
	mistakes *Mistakes
	// vars is nil while the cluster is not known.
	vars         Vars
	nodes, depth int
	// inApp is set inside an app, which is read again with each cluster's variables.
	inApp bool
}

// enter follows an alias, and returns nil once a limit is passed. Otherwise leave must follow.
func (d *decoder) enter(node *yaml.Node) *yaml.Node {
	if d.nodes++; d.nodes == maxNodes || d.depth == maxDepth && d.nodes < maxNodes {
		d.nodes = maxNodes
		d.mistakes.Addf(node.Line, "with its aliases, the file has more than %d values or %d levels", maxNodes, maxDepth)
	}
	if d.nodes >= maxNodes {
		return nil
	}
	if d.depth++; node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (d *decoder) leave() { d.depth-- }

// decode reads the value of key, which stands on the given line.
func (d *decoder) decode(node *yaml.Node, into reflect.Value, key string, line int) {
	if node = d.enter(node); node == nil {
		return
	}
	defer d.leave()
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if own, ok := into.Addr().Interface().(leaf); ok {
		own.decode(d, node, key)
		return
	}
	node = d.typed(node)
	switch kind := into.Kind(); {
	case (kind == reflect.Bool || kind == reflect.Int) && d.awaitsVariable(node):
	case kind == reflect.Struct && node.Kind == yaml.MappingNode:
		d.decodeStruct(node, into, line)
	case kind == reflect.Map && node.Kind == yaml.MappingNode:
		d.decodeMap(node, into)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		d.decodeList(node, into, key)
	case kind == reflect.Bool && node.Decode(into.Addr().Interface()) == nil:
	case kind == reflect.Int && node.ShortTag() == "!!int" && node.Decode(into.Addr().Interface()) == nil && into.Int() >= 0:
	default:
		d.mistakes.Addf(node.Line, "%s must be %s", key, shapes[kind])
	}
}

var shapes = map[reflect.Kind]string{
	reflect.Struct: "a map",
	reflect.Map:    "a map",
	reflect.Slice:  "a list",
	reflect.Bool:   "true or false",
	reflect.Int:    "a whole number, 0 or more",
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, line int) {
	if placed, ok := into.Addr().Interface().(interface{ place(int, *yaml.Node) }); ok {
		placed.place(line, node)
	}
	if into.Type() == reflect.TypeFor[App]() {
		d.inApp = true
		defer func() { d.inApp = false }()
	}
	fields := keyedFields(into.Type())
	keys := lists.Map(fields, func(field reflect.StructField) string { return field.Tag.Get("key") })
	given := map[string]bool{}
	for _, e := range d.entries(node) {
		key := e.key.Value
		switch i := slices.Index(keys, key); {
		case i < 0 && strings.HasPrefix(key, "dangerous"):
			d.mistakes.Addf(e.key.Line, "%s: a dangerous consent cannot be in the file; pass its flag to the run that needs it", key)
		case i < 0:
			d.mistakes.Unknown(e.key.Line, "key", key, keys)
			// The key that was meant is not reported again, as missing.
			given[nearest(key, keys)] = true
		case !isNull(e.value):
			given[key] = true
			d.decodeField(e, into.FieldByIndex(fields[i].Index), fields[i].Tag)
		}
	}
	for i, field := range fields {
		if field.Tag.Get("required") != "" && !given[keys[i]] {
			d.mistakes.Addf(line, "%s is missing", keys[i])
		}
	}
}

func (d *decoder) decodeField(e entry, into reflect.Value, tag reflect.StructTag) {
	d.decode(e.value, into, e.key.Value, e.key.Line)
	text, isText := into.Interface().(Text)
	switch choices := strings.Fields(tag.Get("enum")); {
	case !isText || text.Unresolved:
	case text.Value == "" && tag.Get("required") != "":
		d.mistakes.Addf(text.Line, "%s is empty", e.key.Value)
	case len(choices) > 0 && !slices.Contains(choices, text.Value):
		d.mistakes.Unknown(text.Line, e.key.Value, text.Value, choices)
	}
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range d.entries(node) {
		value := reflect.New(into.Type().Elem()).Elem()
		if isNull(e.value) && value.Type() == reflect.TypeFor[Variable]() {
			d.mistakes.Addf(e.key.Line, `%s has no value: write "" for an empty one`, e.key.Value)
		}
		d.decode(e.value, value, e.key.Value, e.key.Line)
		into.SetMapIndex(reflect.ValueOf(e.key.Value), value)
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, key string) {
	into.Set(reflect.MakeSlice(into.Type(), 0, len(node.Content)))
	for _, item := range node.Content {
		if isNull(item) {
			d.mistakes.Addf(item.Line, "an item of %s is empty", key)
			continue
		}
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(item, value, "an item of "+key, item.Line)
		into.Set(reflect.Append(into, value))
	}
}

type entry struct{ key, value *yaml.Node }

// entries returns a map's own keys, and then those that its merge keys add.
func (d *decoder) entries(mapping *yaml.Node) []entry {
	var all, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key := pair[0]; {
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.merged(pair[1])...)
		case key.Kind != yaml.ScalarNode:
			d.mistakes.Addf(key.Line, "a key must be a string")
		case strings.Contains(key.Value, "${"):
			d.mistakes.Addf(key.Line, "the key %q cannot hold a variable: only values can", key.Value)
		case lines[key.Value] != 0:
			d.mistakes.Addf(key.Line, "%s is already set on line %d", key.Value, lines[key.Value])
		default:
			all, lines[key.Value] = append(all, entry{key, pair[1]}), key.Line
		}
	}
	for _, e := range merged {
		if lines[e.key.Value] == 0 {
			all, lines[e.key.Value] = append(all, e), e.key.Line
		}
	}
	return all
}

func (d *decoder) merged(node *yaml.Node) (all []entry) {
	if node = d.enter(node); node == nil {
		return nil
	}
	defer d.leave()
	switch node.Kind {
	case yaml.MappingNode:
		return d.entries(node)
	case yaml.SequenceNode:
		for _, item := range node.Content {
			all = append(all, d.merged(item)...)
		}
	default:
		d.mistakes.Addf(node.Line, "<< must be a map, or a list of maps")
	}
	return all
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func keyedFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("key") == "" })
}
