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
	// list is the document's own object, without its items, if that is a list.
	list *Object
}

// List returns the outermost list that held the object, without its items, or nil.
func (s Source) List() *Object {
	if s.origin == nil {
		return nil
	}
	return s.origin.list
}

// String returns "file:line", or nothing for the zero Source.
func (s Source) String() string {
	if s.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", escape.Line(s.File), s.Line)
}

// Error is an error about an object, or about a place in the input.
type Error struct {
	// Object is zero where the input could not be read as an object, and Source where it did not come from a file.
	Object Key
	Source Source
	// Where is how the message names them.
	Where string
	Err   error
}

func (e *Error) Error() string { return e.Where + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an [*Error] that names the object's file and line and the object.
func (o *Object) Errorf(format string, args ...any) error {
	where := o.String()
	if o.Source.File != "" {
		where = o.Source.String() + ": " + where
	}
	return &Error{o.Key(), o.Source, where, fmt.Errorf(format, args...)}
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
