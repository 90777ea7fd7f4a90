package redact

import (
	"maps"
	"slices"
	"strings"
)

// place is the position of a walk in an object.
type place struct {
	// path and item are as in a Value.
	path, item string
	// last and lastTwo are the path's last keys.
	last, lastTwo string
	// shared means that other values have the same place, as those of a list without names do.
	shared bool
}

func (p place) child(key string) place {
	path := p.path + "." + key
	p.path, p.last, p.lastTwo = path, path[len(p.path):], path[len(p.path)-len(p.last):]
	return p
}

// element returns the place of a list's item.
func (p place) element(item any) place {
	content, _ := item.(map[string]any)
	if name, named := content["name"].(string); named {
		p.item += "/" + name
	} else {
		p.shared = true
	}
	return p
}

// keys returns the place of a map's keys.
func (p place) keys() place {
	p.shared = true
	return p.child("")
}

func (p place) isKeys() bool { return p.last == "." }

// hasFixedKeys reports whether a map's keys are the API's own field names, which are never hidden.
func (p place) hasFixedKeys() bool { return p.path == "" || p.path == ".metadata" }

// walk visits the scalars of the manifest data at a place, and the keys that are not fixed.
func (p place) walk(value any, visit func(at place, text string)) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			p.element(item).walk(item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !p.hasFixedKeys() {
				visit(p.keys(), key)
			}
			p.child(key).walk(value[key], visit)
		}
	default:
		visit(p, scalarText(value))
	}
}

// tail is the end of a path with its item. A pod's field has the same one as its template's.
func tail(path, item string) string {
	last := max(strings.LastIndex(path, "."), 0)
	return path[max(strings.LastIndex(path[:last], "."), 0):] + " " + item
}
