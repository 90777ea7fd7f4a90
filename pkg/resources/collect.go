package resources

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/manifest/names"
)

// maxWrongValues bounds the errors about one map, each of which searches it for a line.
const maxWrongValues = 100

// collect adds the object that a node holds, or the items of a list. The path
// leads from the document's root to the node.
func (d *decoder) collect(node *yaml.Node, value any, path string) {
	content, isMap := value.(map[string]any)
	if value != nil && !isMap {
		d.fail(node.Line, "expected a Kubernetes object, but found %s", typeName(value))
	}
	if len(content) == 0 {
		return
	}
	object := New(content)
	if isList(object) {
		d.list = cmp.Or(d.list, object)
		d.collectItems(node, object, path)
		delete(content, "items")
		return
	}
	object.Source = d.document.source(node.Line, path)
	object.Source.origin.list = d.list
	checker{decoder: d, node: node, object: object}.check()
	d.objects = append(d.objects, object)
}

// isList tells a list from a custom resource, such as an AllowList with items,
// by the name that only an object has.
func isList(o *Object) bool {
	kind := o.GetKind()
	if kind == "List" && o.GetAPIVersion() == "v1" {
		return true
	}
	_, hasItems := o.Object["items"]
	return hasItems && (kind == "" || strings.HasSuffix(kind, "List")) && o.GetName() == "" && o.GetGenerateName() == ""
}

func (d *decoder) collectItems(node *yaml.Node, list *Object, path string) {
	itemsNode, line := locate(node, "items")
	items, ok := list.Object["items"].([]any)
	if !ok && list.Object["items"] != nil {
		d.fail(line, "items must be a list, but is %s", typeName(list.Object["items"]))
	}
	kind := strings.TrimSuffix(list.GetKind(), "List")
	for i, item := range items {
		// The API server leaves the type out of the items of a typed list.
		if content, _ := item.(map[string]any); len(content) > 0 && kind != "" {
			setDefault(content, "kind", kind)
			setDefault(content, "apiVersion", list.Object["apiVersion"])
		}
		d.collect(unalias(itemsNode).Content[i], item, path+".items["+strconv.Itoa(i)+"]")
	}
}

func setDefault(content map[string]any, key string, value any) {
	if content[key] == nil || content[key] == "" {
		content[key] = value
	}
}

// checker checks the fields that every object has, whatever its kind.
type checker struct {
	decoder *decoder
	node    *yaml.Node
	object  *Object
}

func (c checker) check() {
	content := c.object.Object
	c.require("apiVersion", content["apiVersion"])
	c.require("kind", content["kind"])
	if _, err := schema.ParseGroupVersion(c.object.GetAPIVersion()); err != nil {
		c.fail("apiVersion", "apiVersion must be VERSION or GROUP/VERSION")
	}
	metadata, ok := optional[map[string]any](c, "metadata", content["metadata"])
	if !ok {
		return
	}
	if prefix, _ := optional[string](c, "metadata.generateName", metadata["generateName"]); prefix != "" || names.IsConfig(c.object.GetAPIVersion(), c.object.GetKind()) {
		optional[string](c, "metadata.name", metadata["name"])
	} else {
		c.require("metadata.name", metadata["name"])
	}
	optional[string](c, "metadata.namespace", metadata["namespace"])
	c.checkStrings(metadata, "labels")
	c.checkStrings(metadata, "annotations")
}

// ErrEmptyField is behind the error for an object without a kind, an apiVersion or a name.
var ErrEmptyField = errors.New("to be non-empty")

// require checks for a string that is not empty, in kapp's words.
func (c checker) require(path string, value any) {
	if text, ok := optional[string](c, path, value); ok && text == "" {
		_, line := locate(c.node, path)
		c.decoder.fail(line, "Expected '%s' on resource '%s' %w (file '%s' doc %d)",
			path, c.object, ErrEmptyField, c.object.Source.File, c.object.Source.Doc)
	}
}

// checkStrings checks labels or annotations. Charts often leave these or their
// values null, which the API server reads as empty; here they become so.
func (c checker) checkStrings(metadata map[string]any, field string) {
	if metadata[field] == nil {
		delete(metadata, field)
		return
	}
	values, _ := optional[map[string]any](c, "metadata."+field, metadata[field])
	var wrong []string
	for key, value := range values {
		if value == nil {
			values[key] = ""
		} else if _, ok := value.(string); !ok {
			wrong = append(wrong, key)
		}
	}
	slices.Sort(wrong)
	for _, key := range wrong[:min(len(wrong), maxWrongValues)] {
		optional[string](c, "metadata."+field+"."+key, values[key])
	}
}

// optional checks that a value is null or a T.
func optional[T any](c checker, path string, value any) (T, bool) {
	typed, ok := value.(T)
	if !ok && value != nil {
		c.fail(path, path+" must be "+typeName(typed)+", but is "+typeName(value))
		return typed, false
	}
	return typed, true
}

func (c checker) fail(path, problem string) {
	_, line := locate(c.node, path)
	c.decoder.fail(line, "%s: %s", c.object, problem)
}

func typeName(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	default:
		return "a number"
	}
}
