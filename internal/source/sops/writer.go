package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/redact"
)

var errMismatch = errors.New("the encrypted and the decrypted text differ in structure")

// writer walks the encrypted and the decrypted documents side by side. That
// shows which values were secret, and lets it write each on the line that it
// has in the file, so that errors name the right one. It writes YAML's flow
// style, in which line breaks and indentation mean nothing.
type writer struct {
	decrypter *Decrypter
	// objects means that the documents are manifests, not a chart's values.
	objects bool
	out     bytes.Buffer
	breaks  int
}

func (w *writer) stream(encrypted, plain []byte) error {
	encryptedDocuments, plainDocuments := yaml.NewDecoder(bytes.NewReader(encrypted)), yaml.NewDecoder(bytes.NewReader(plain))
	for first := true; ; first = false {
		var from, to yaml.Node
		if err := encryptedDocuments.Decode(&from); errors.Is(err, io.EOF) {
			w.moveTo(max(bytes.Count(encrypted, []byte("\n")), w.breaks+1) + 1)
			return nil
		} else if err := errors.Join(err, plainDocuments.Decode(&to)); err != nil {
			return err
		}
		if !first || bytes.HasPrefix(encrypted, []byte("---")) {
			w.moveTo(from.Line)
			w.out.WriteString("---")
			w.moveTo(from.Line + 1)
		}
		if err := w.node(from.Content[0], to.Content[0], redact.Field{}); err != nil {
			return err
		}
	}
}

func (w *writer) moveTo(line int) {
	for ; w.breaks < line-1; w.breaks++ {
		w.out.WriteByte('\n')
	}
}

func (w *writer) node(from, to *yaml.Node, field redact.Field) error {
	if from == nil || from.Kind != to.Kind {
		return errMismatch
	}
	w.moveTo(from.Line)
	switch to.Kind {
	case yaml.MappingNode:
		return w.mapping(from, to, field)
	case yaml.SequenceNode:
		return w.sequence(from, to, field)
	}
	return w.scalar(from, to, field)
}

func (w *writer) mapping(from, to *yaml.Node, field redact.Field) error {
	// An item of a List is an object too.
	if kind := child(to, "kind"); w.objects && kind != nil && (field.Path == "" || field.Path == ".items" && field.Name == "") {
		field = redact.Field{Kind: kind.Value}
		if name := child(child(to, "metadata"), "name"); name != nil {
			field.Name = name.Value
		}
	}
	w.out.WriteString("{")
	for i := 0; i < len(to.Content); i += 2 {
		// SOPS keeps the order of keys, and adds its own last.
		if i >= len(from.Content) {
			return errMismatch
		}
		if i > 0 {
			w.out.WriteString(",")
		}
		w.moveTo(from.Content[i].Line)
		w.out.WriteString(strconv.Quote(to.Content[i].Value) + ": ")
		below := field
		below.Path += "." + to.Content[i].Value
		if err := w.node(from.Content[i+1], to.Content[i+1], below); err != nil {
			return err
		}
	}
	w.out.WriteString("}")
	return nil
}

func (w *writer) sequence(from, to *yaml.Node, field redact.Field) error {
	var items []*yaml.Node
	for _, item := range from.Content {
		// SOPS turns a comment in a list into an item.
		if !strings.HasPrefix(item.Value, cipherPrefix) || !strings.HasSuffix(item.Value, ",type:comment]") {
			items = append(items, item)
		}
	}
	if len(items) != len(to.Content) {
		return errMismatch
	}
	w.out.WriteString("[")
	for i, item := range items {
		if i > 0 {
			w.out.WriteString(",")
		}
		if err := w.node(item, to.Content[i], field); err != nil {
			return err
		}
	}
	w.out.WriteString("]")
	return nil
}

func (w *writer) scalar(from, to *yaml.Node, field redact.Field) error {
	var value any = to.Value
	// Kubernetes and Helm take a date as a string.
	if to.Tag != "!!timestamp" {
		if err := to.Decode(&value); err != nil {
			return err
		}
	}
	if strings.HasPrefix(from.Value, cipherPrefix) && (!w.objects || !redact.IsIdentity(field.Path)) {
		w.decrypter.note(value, field)
	}
	if text, ok := value.(string); ok {
		// Go's escapes are all YAML's too, and cover the characters that YAML forbids.
		w.out.WriteString(strconv.Quote(text))
		return nil
	}
	text, err := json.Marshal(value)
	w.out.Write(text)
	return err
}

// child returns the value of a key, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping != nil && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}
