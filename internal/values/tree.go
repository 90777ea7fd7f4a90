// Package values evaluates files of values and of variables: it decrypts them, runs their templates and resolves their
// references. The result is a tree of maps and lists whose leaves say whether they depend on a secret.
package values

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
)

// Scalar is a leaf that carries more than its value. Any other leaf is public.
type Scalar struct {
	Value any
	// Text is the value as it was written, such as 1.10 for the number 1.1.
	Text string
	// Secret means that the value was decrypted or fetched, or is made from one that was.
	Secret bool
	// Other is what a text would be with other secrets. If it is empty, all of the value counts as secret.
	Other string
	// Holds are the secrets that the value has in it unchanged.
	Holds []string
}

// AsScalar returns any leaf as a Scalar.
func AsScalar(leaf any) Scalar {
	if scalar, is := leaf.(Scalar); is {
		return scalar
	}
	if number, is := leaf.(float64); is {
		return Scalar{Value: leaf, Text: strconv.FormatFloat(number, 'f', -1, 64)}
	}
	return Scalar{Value: leaf, Text: fmt.Sprint(leaf)}
}

func secret(leaf any) Scalar {
	s := AsScalar(leaf)
	return Scalar{Value: s.Value, Text: s.Text, Secret: true, Holds: []string{s.Text}}
}

// A View picks what stands for a Scalar. Evaluating something in several views shows what in it depends on a secret.
type View func(Scalar) any

// Plain gives the real values.
func Plain(s Scalar) any { return s.Value }

// Varied gives others in place of the secret ones, booleans aside.
func Varied(s Scalar) any {
	if !s.Secret {
		return s.Value
	}
	switch value := s.Value.(type) {
	case int:
		return int(redact.Vary(int64(value)).(int64))
	case bool, int64, float64:
		return redact.Vary(value)
	}
	return cmp.Or(s.Other, redact.Vary(s.Text).(string))
}

// lengthened gives longer values in place of the secret ones, whose lengths Varied keeps.
func lengthened(s Scalar) any {
	if !s.Secret {
		return s.Value
	}
	switch value := s.Value.(type) {
	case string:
		return value + value
	case int:
		return value * 10
	case float64:
		return value * 10
	}
	return s.Value
}

// Negated gives the opposite of the secret booleans.
func Negated(s Scalar) any {
	if s.Secret {
		return redact.Negate(s.Value)
	}
	return s.Value
}

// Path leads to a leaf, by keys and by the indexes of lists.
type Path []any

// MapLeaves copies a tree with other leaves, in the order of the keys. It does not visit nulls. A path is valid only during the call.
func MapLeaves(tree any, replace func(Path, any) any) any {
	return manifest.MapTree(tree, nil, func(path Path, step any) Path { return append(path, step) }, replace)
}

// Reveal copies a tree with a view's values in place of its Scalars.
func Reveal(tree any, view View) any {
	return MapLeaves(tree, func(_ Path, leaf any) any {
		if scalar, is := leaf.(Scalar); is {
			return view(scalar)
		}
		return leaf
	})
}

// in returns what a tree has at the path, or nil.
func (p Path) in(tree any) any {
	for _, step := range p {
		content, _ := tree.(map[string]any)
		items, _ := tree.([]any)
		if key, isKey := step.(string); isKey {
			tree = content[key]
		} else if tree = nil; step.(int) < len(items) {
			tree = items[step.(int)]
		}
	}
	return tree
}

// Merge returns one tree laid over another, and changes neither. Maps merge, and anything else is replaced.
func Merge(under, over map[string]any) map[string]any {
	merged := make(map[string]any, len(under))
	maps.Copy(merged, under)
	for key, value := range over {
		below, both := merged[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && both {
			value = Merge(below, above)
		}
		merged[key] = value
	}
	return merged
}
