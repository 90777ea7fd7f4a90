package syntax

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// AsUTF8 converts a text that Windows saved with a byte order mark, and leaves any other bytes alone.
func AsUTF8(text []byte) []byte {
	if len(text) == 0 || text[0] < utf8.RuneSelf {
		return text // it has no mark, and a chart's CRDs are too large to copy
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // it replaces what it cannot read
	return text
}

// Documents returns the documents of a text that are not empty. Each has its root as its only content.
func Documents(text []byte) (documents []*yaml.Node, _ error) {
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := &yaml.Node{}
		if err := stream.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		} else if document.Content[0].ShortTag() != "!!null" {
			documents = append(documents, document)
		}
	}
}

// Format writes a value as YAML that is indented by two spaces.
func Format(value any) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(value)
	return text.String(), err
}
