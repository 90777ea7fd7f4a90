package resources

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/syntax"
)

// document is the text of one YAML document or JSON value. Files are cut into
// documents before parsing, so that one large file is parsed on all cores and
// a syntax error in one document hides nothing in the others.
type document struct {
	file   string
	number int
	// linesBefore counts the lines of the file above the text.
	linesBefore int
	text        []byte
	isJSON      bool
	// err says why a file could not be read.
	err error

	// Only an error message needs the nodes again. They then stay, because a
	// long list may get an error for each of its items.
	reparse sync.Once
	root    *yaml.Node
}

// fileLine turns a line of the document into a line of its file.
func (d *document) fileLine(line int) int { return d.linesBefore + line }

// source returns the Source of an object at a line of the document.
func (d *document) source(line int, path string) Source {
	return Source{File: d.file, Line: d.fileLine(line), Doc: d.number, origin: &origin{document: d, path: path}}
}

// parse returns the root node, or nil if there is none.
func (d *document) parse() (*yaml.Node, error) {
	if d.isJSON {
		return parseJSON(d.text)
	}
	return parseYAML(d.text)
}

// find returns the node at a path.
func (d *document) find(path string) *yaml.Node {
	d.reparse.Do(func() { d.root, _ = d.parse() })
	if d.root == nil {
		return nil
	}
	node, _ := locate(d.root, path)
	return node
}

func parseYAML(text []byte) (*yaml.Node, error) {
	stream := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := stream.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Whatever follows the document's end must not be lost in silence.
	if err := stream.Decode(&second); err == nil {
		return nil, errors.New(`a second document must start with "---" after a line feed`)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return first.Content[0], nil
}

// splitter cuts a file into documents.
type splitter struct {
	file      string
	documents []*document
	lines     int
}

func split(file string, data []byte) []*document {
	text := syntax.AsUTF8(data)
	s := splitter{file: file}
	start, offset := 0, 0
	for line := range bytes.Lines(text) {
		if length := separatorLength(line); length > 0 {
			s.addSection(text[start:offset])
			s.skip(line[:length])
			start = offset + length
		}
		offset += len(line)
	}
	s.addSection(text[start:])
	return s.documents
}

// separatorLength returns how much of a line is a "---" and its comment.
// YAML allows those dashes at the start of a line nowhere inside a value.
func separatorLength(line []byte) int {
	rest, found := bytes.CutPrefix(line, []byte("---"))
	switch {
	case !found:
		return 0
	case isComment(rest):
		return len(line)
	case rest[0] == ' ' || rest[0] == '\t':
		return len("--- ")
	}
	return 0
}

// addSection adds the text between two separators: any number of JSON objects,
// and as YAML whatever is left.
func (s *splitter) addSection(text []byte) {
	for len(text) > 0 {
		length, err := jsonLength(text)
		if length == 0 || err != nil {
			break
		}
		s.add(text[:length], true)
		text = text[length:]
	}
	if isEmpty(text) {
		s.skip(text)
	} else {
		s.add(text, false)
	}
}

func (s *splitter) add(text []byte, isJSON bool) {
	s.documents = append(s.documents, &document{
		file: s.file, number: len(s.documents) + 1, linesBefore: s.lines, text: text, isJSON: isJSON,
	})
	s.skip(text)
}

func (s *splitter) skip(text []byte) { s.lines += countLines(text) }

// jsonLength returns where the JSON object at the start of a text ends, or 0
// if the text starts with something else.
func jsonLength(text []byte) (int, error) {
	if !bytes.HasPrefix(bytes.TrimLeft(text, " \t\r\n"), []byte("{")) {
		return 0, nil
	}
	stream := json.NewDecoder(bytes.NewReader(text))
	err := stream.Decode(&struct{}{})
	return int(stream.InputOffset()), err
}

// isEmpty reports whether a text has only comments, directives and end markers.
func isEmpty(text []byte) bool {
	for line := range bytes.Lines(text) {
		if !isComment(bytes.TrimPrefix(line, []byte("..."))) && !bytes.HasPrefix(line, []byte("%YAML ")) {
			return false
		}
	}
	return true
}

// isComment reports whether a line has nothing but blanks and a comment. A
// carriage return inside it starts a new line for YAML.
func isComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#' && bytes.IndexByte(line, '\r') < 0
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
