package redact

import "github.com/deployer/deployer/pkg/resources"

const notesKey = "text"

// NotesObject lets a chart's notes be compared between two renders, as its objects are.
func NotesObject(notes string) *resources.Object {
	return resources.New(map[string]any{"kind": "NOTES.txt", notesKey: notes})
}

// Notes hides the values in a chart's notes, and the parts that depend on one.
func (r *Redactor) Notes(notes string) string {
	if r == nil {
		return notes
	}
	spans := r.inText(notes, minCopied)
	for _, value := range r.derived[tail("."+notesKey, "")] {
		spans = append(spans, findWord(notes, value.Text)...)
	}
	return replace(notes, spans, unnumbered)
}
