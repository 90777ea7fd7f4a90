package sops

import (
	"bytes"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/redact"
)

// content is what a file is read for.
type content int

const (
	objects content = iota
	chartValues
	// anyText goes whole into a ConfigMap, a Secret or a value.
	anyText
)

// parse reads each document as Helm and kubectl do, and skips the empty ones.
func parse(text []byte) (documents []any, _ error) {
	if err := aliases.Check(text); err != nil {
		return nil, err
	}
	for _, document := range splitDocuments(text) {
		var parsed any
		asJSON, err := yaml.YAMLToJSON(document)
		if err == nil {
			err = utiljson.Unmarshal(asJSON, &parsed)
		}
		if err != nil {
			return nil, err
		}
		if parsed != nil {
			documents = append(documents, parsed)
		}
	}
	return documents, nil
}

// noteDocuments notes the scalars of the plain text that the encrypted one does not show. It returns
// the text to use, which for a Decrypter from Varied has other values.
func (d *Decrypter) noteDocuments(encrypted, plain []byte, of content) []byte {
	documents, err := parse(plain)
	if err != nil {
		// Whoever reads the text reports the mistake. Without knowing which values were secret, all of it is.
		d.note(redact.Value{Text: string(plain)})
		return plain
	}
	shown := map[redact.Value]bool{}
	before, _ := parse(encrypted) // nothing is shown then
	manifest.MapScalars(before, func(path string, scalar any) any {
		shown[redact.Given(scalar, path)] = true
		return scalar
	})
	var varied bytes.Buffer
	for _, document := range documents {
		other := d.noteDocument(document, "", shown, of)
		if d.varies {
			text, _ := yaml.Marshal(other) // it came from JSON
			varied.WriteString("---\n" + string(text))
		}
	}
	if d.varies {
		return varied.Bytes()
	}
	return plain
}

// noteDocument returns the document with other values. prefix is its path in a List.
func (d *Decrypter) noteDocument(document any, prefix string, shown map[redact.Value]bool, of content) any {
	object, _ := document.(map[string]any)
	kind, name := manifest.String(object, "kind"), manifest.String(object, "metadata", "name")
	if items, isList := object["items"].([]any); of == objects && isList && name == "" {
		for i, item := range items {
			items[i] = d.noteDocument(item, prefix+".items", shown, of)
		}
		return object
	}
	return manifest.MapScalars(document, func(path string, scalar any) any {
		switch {
		case shown[redact.Given(scalar, prefix+path)], of == objects && (redact.IsIdentity(path) || kind == "" && steersJSONPatch(path)):
			return scalar
		case of == chartValues:
			d.note(redact.Given(scalar, path))
		case of == objects:
			d.note(redact.NewValue(scalar, redact.Field{Kind: kind, Name: name, Path: path}))
		default:
			d.note(redact.NewValue(scalar, redact.Field{Path: path}))
		}
		// A patch finds a list's items by their names.
		if strings.HasSuffix(path, ".name") || strings.HasSuffix(path, ".$patch") {
			return scalar
		}
		return redact.Vary(scalar)
	})
}

func steersJSONPatch(path string) bool { return path == ".op" || path == ".path" || path == ".from" }
