package values

import (
	"reflect"
	"regexp"
)

// Layers are the values that a project gives to one chart. Later ones win.
type Layers struct {
	List   []Layer
	Scope  *Scope
	Loader *Loader
}

// Layer is a file, or a value that stands in the project.
type Layer struct {
	// File is a path or a URL.
	File string
	// Value is a tree. It is set at Path, which is as for Helm's --set, or without one merged like a file's content.
	Value  any
	Path   string
	Origin func(Path) Origin
	// Dir is the folder that references are relative to.
	Dir string
}

// plainNumber matches the numbers that print as they were written.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,17})$|^-?(0|[1-9][0-9]{0,5})\.[0-9]{0,8}[1-9]$`)

// Typed returns a boolean, a number or a text. A number that would lose digits, such as the version 1.10 or the
// code 007, is the text that was written.
func (s Scalar) Typed() any {
	switch s.Value.(type) {
	case bool:
		return s.Value
	case int, int64, float64:
		if plainNumber.MatchString(s.Text) {
			return s.Value
		}
	}
	return s.Text
}

// ForChart copies a tree with the types that Helm has. Whole numbers are floats if asFile is set, as those of a
// values file are, and otherwise integers, as those of --set are.
func ForChart(tree any, asFile bool) any {
	return MapLeaves(tree, func(_ Path, leaf any) any {
		scalar, isScalar := leaf.(Scalar)
		if isScalar {
			leaf = scalar.Typed()
		}
		switch number := reflect.ValueOf(leaf); {
		case number.CanUint():
			leaf = float64(number.Uint())
		case number.CanInt() && asFile:
			leaf = float64(number.Int())
		case number.CanInt():
			leaf = number.Int()
		}
		if scalar.Value = leaf; scalar.Secret {
			return scalar
		}
		return leaf
	})
}
