package resources

import (
	"fmt"

	"github.com/deployer/deployer/internal/manifest/escape"
)

// Source is the place in the input where an object starts.
type Source struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Doc counts the documents of the file, from 1.
	Doc int `json:"doc,omitempty"`

	// origin lets At find a field's line. It is a pointer so that Source stays comparable.
	origin *origin
}

// origin is the text that an object was read from.
type origin struct {
	document *document
	// path leads from the document's root to the object, as in ".items[2]".
	path string
}

// String returns "file:line", or nothing for the zero Source.
func (s Source) String() string {
	if s.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", escape.Line(s.File), s.Line)
}

// Errorf returns an error that names the object's file and line and the object.
func (o *Object) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if o.Source.File == "" {
		return fmt.Errorf("%s: %w", o, err)
	}
	return fmt.Errorf("%s: %s: %w", o.Source, o, err)
}

// At returns a shallow copy of the object with its Source moved to the line of
// a field, such as `.spec.containers[0].image` or `spec.containers[name="web"]`.
// Where the input lacks the field, the line is that of its nearest parent.
// It parses the object's document again, so it is meant for error messages.
func (o *Object) At(path string) *Object {
	moved := *o
	if from := o.Source.origin; from != nil {
		if node := from.document.find(from.path); node != nil {
			_, line := locate(node, path)
			moved.Source.Line = from.document.fileLine(line)
		}
	}
	return &moved
}
