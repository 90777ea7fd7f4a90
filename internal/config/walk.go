package config

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/pkg/resources"
)

// eachChild calls fn with what the step selects in a value: its key in a map,
// or its index in a list, and the child itself.
func (s step) eachChild(value any, fn func(key string, index int, child any)) {
	content, _ := value.(map[string]any)
	switch {
	case s.inList():
		list, _ := value.([]any)
		for i, item := range list {
			if s.AllIndexes || *s.Index == int64(i) {
				fn("", i, item)
			}
		}
	case s.regex != nil:
		for key, child := range content {
			if s.regex.MatchString(key) {
				fn(key, 0, child)
			}
		}
	default:
		if child, found := content[s.key]; found {
			fn(s.key, 0, child)
		}
	}
}

// each calls fn with every value at the path.
func (p path) each(value any, fn func(any)) {
	if len(p) == 0 {
		fn(value)
		return
	}
	p[0].eachChild(value, func(_ string, _ int, child any) { p[1:].each(child, fn) })
}

// eachMap calls fn with every map at the path.
func (p path) eachMap(value any, fn func(map[string]any)) {
	p.each(value, func(found any) {
		if content, ok := found.(map[string]any); ok {
			fn(content)
		}
	})
}

// locate calls fn with the concrete path of every value at the path.
func (p path) locate(value any, prefix fieldpath.Path, fn func(fieldpath.Path)) {
	if len(p) == 0 {
		fn(prefix)
		return
	}
	p[0].eachChild(value, func(key string, index int, child any) {
		element := fieldpath.FieldNameElement(key)
		if p[0].inList() {
			element = fieldpath.IndexElement(index)
		}
		p[1:].locate(child, append(slices.Clip(prefix), element), fn)
	})
}

// without returns a value without the fields at a path that ends in a key. It copies only the maps and lists along the path.
func (p path) without(value any) (_ any, removed bool) {
	content, _ := value.(map[string]any)
	list, _ := value.([]any)
	p[0].eachChild(value, func(key string, index int, child any) {
		found := len(p) == 1
		if !found {
			child, found = p[1:].without(child)
		}
		if found && !removed {
			content, list, removed = maps.Clone(content), slices.Clone(list), true
		}
		switch {
		case !found:
		case len(p) == 1:
			delete(content, key)
		case p[0].inList():
			list[index] = child
		default:
			content[key] = child
		}
	})
	if p[0].inList() {
		return list, removed
	}
	return content, removed
}

// drop removes the fields at the path from an object, whose content may be shared.
func (p path) drop(o *resources.Object) {
	if content, removed := p.without(o.Object); removed {
		o.Object = content.(map[string]any)
	}
}

// ensure makes the missing maps along a path of plain keys. It leaves a value
// of another type for the API server to refuse.
func (p path) ensure(content map[string]any) {
	for _, s := range p {
		if content[s.key] == nil {
			content[s.key] = map[string]any{}
		}
		var isMap bool
		if content, isMap = content[s.key].(map[string]any); !isMap {
			return
		}
	}
}

// transfer copies the values at the path from one tree into another. It returns the target tree, and whether it copied
// anything. A null counts as no value.
func (p path) transfer(from, to any, makeParents bool) (result any, copied bool) {
	if len(p) == 0 {
		return runtime.DeepCopyJSONValue(from), from != nil
	}
	list, _ := to.([]any)
	content, isMap := to.(map[string]any)
	if !p[0].inList() && !isMap && (to != nil || !makeParents) {
		return nil, false
	}
	p[0].eachChild(from, func(key string, index int, child any) {
		if p[0].inList() {
			if index < len(list) {
				// A path with an index makes no parents, so the item changes in place.
				_, changed := p[1:].transfer(child, list[index], false)
				copied = copied || changed
			}
		} else if value, changed := p[1:].transfer(child, content[key], makeParents); changed {
			if content == nil {
				content = map[string]any{}
				to = content
			}
			content[key], copied = value, true
		}
	})
	return to, copied
}
