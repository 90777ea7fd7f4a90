package file

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/spelling"
)

// Aliases can make a small file endless or vast.
const (
	maxNodes = 1_000_000
	maxDepth = 100
)

// freePrefix starts the keys that are not read, which are a place for anchors.
const freePrefix = "x-"

// decoder fills the file's types by their tags. The YAML library's own cannot
// keep lines, and names no keys that would be right.
type decoder struct {
	mistakes *Mistakes
	// vars is nil while the cluster is not known.
	vars map[string]any
	// incomplete means that some variables could not be read, so that an unknown one is no mistake of its own.
	incomplete bool
	// parts has the nodes that stand for the parts of a variable.
	parts        map[*yaml.Node]binding
	nodes, depth int
	// inApp is set inside an app, which is read again with each cluster's variables.
	inApp bool
}

func newDecoder(mistakes *Mistakes) *decoder {
	return &decoder{mistakes: mistakes, parts: map[*yaml.Node]binding{}}
}

func (d *decoder) decodeApp(node *yaml.Node, line int) (app App) {
	d.decode(node, reflect.ValueOf(&app).Elem(), "an app", line)
	return app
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
	// An app's environments are chosen before any variable is known.
	if key != "environments" && d.awaitsVariable(node) {
		if into.Kind() == reflect.Slice && d.vars == nil {
			into.Set(reflect.MakeSlice(into.Type(), 1, 1)) // the list does not count as empty
		}
		return
	}
	d.decodeShape(d.typed(node), into, key, line)
}

func (d *decoder) decodeShape(node *yaml.Node, into reflect.Value, key string, line int) {
	switch kind := into.Kind(); {
	case kind == reflect.Struct && node.Kind == yaml.ScalarNode && hasShortForm(into.Type()):
		d.decode(node, into.FieldByIndex(keyedFields(into.Type())[0].Index), key, line)
	case kind == reflect.Struct && node.Kind == yaml.MappingNode:
		d.decodeStruct(node, into, line)
	case kind == reflect.Map && node.Kind == yaml.MappingNode:
		d.decodeMap(node, into)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		d.decodeList(node, into, key)
	case kind == reflect.Bool && !isNull(node) && node.Decode(into.Addr().Interface()) == nil:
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
		case strings.HasPrefix(key, freePrefix):
		case i < 0 && strings.HasPrefix(key, "dangerous"):
			d.mistakes.Addf(e.key.Line, "%s: a dangerous consent cannot be in the file; pass its flag to the run that needs it", key)
		case i < 0:
			d.mistakes.Unknown(e.key.Line, "key", key, keys)
			// The key that was meant is not reported again, as missing.
			given[spelling.Nearest(key, keys)] = true
		case !isNull(e.value):
			given[key] = true
			d.decodeField(e, into.FieldByIndex(fields[i].Index), fields[i].Tag)
		}
	}
	for i, field := range fields {
		if when := field.Tag.Get("required"); when != "" && !given[keys[i]] && !given[strings.TrimPrefix(when, "unless ")] {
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
			d.mistakes.Addf(key.Line, "%s is already set %s", key.Value, d.mistakes.seenFrom(key.Line, lines[key.Value]))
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
	if d.awaitsVariable(node) {
		return nil
	}
	switch node = d.typed(node); node.Kind {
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

func hasShortForm(t reflect.Type) bool { return keyedFields(t)[0].Tag.Get("short") != "" }

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func keyedFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("key") == "" })
}
