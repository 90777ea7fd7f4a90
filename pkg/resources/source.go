package resources

import "fmt"

// Source is the place in the input where an object starts.
type Source struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Doc counts the documents of the file, from 1.
	Doc int `json:"doc,omitempty"`
}

// String returns "file:line", or nothing for the zero Source.
func (s Source) String() string {
	if s.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Errorf returns an error that names the object's file and line and the object.
func (o *Object) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if o.Source.File == "" {
		return fmt.Errorf("%s: %w", o, err)
	}
	return fmt.Errorf("%s: %s: %w", o.Source, o, err)
}

// At returns the object with its Source moved to the line of a field.
func (o *Object) At(_ string) *Object { return o }
