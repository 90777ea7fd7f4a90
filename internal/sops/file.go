package sops

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/deployer/deployer/internal/redact"
)

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMAC    = regexp.MustCompile(`(?ms)^\[sops\]$.*^mac\s*= ENC\[`)
)

// File decrypts a file that goes into a ConfigMap or Secret whole or line by
// line, so it keeps its format: dotenv, INI, JSON, YAML or any bytes.
func (d *Decrypter) File(ctx context.Context, file []byte) ([]byte, error) {
	text := ciphertext(file)
	format := formatOf(text)
	if format == "" {
		return file, nil
	}
	plain, err := d.decrypt(ctx, format, text)
	if err != nil {
		return nil, err
	}
	switch {
	case d.varies:
		return varyLines(text, plain, format), nil
	case format == "dotenv" || format == "ini":
		d.noteAssignments(text, plain)
	case format == "binary":
		d.note(redact.Value{Text: string(plain)})
	default:
		d.noteDocuments(text, plain, anyText)
	}
	return plain, nil
}

// varyLines changes the lines that the encrypted text does not show. It keeps the keys that it does show.
func varyLines(encrypted, plain []byte, format string) []byte {
	shown := map[string]bool{}
	for line := range strings.Lines(string(encrypted)) {
		shown[strings.TrimSpace(line)], shown[strings.TrimSpace(keyOf(line))] = format != "binary", format != "binary"
	}
	var varied bytes.Buffer
	for line := range strings.Lines(string(plain)) {
		kept := 0
		if key := keyOf(line); shown[strings.TrimSpace(line)] || format == "dotenv" && strings.HasPrefix(line, "#") {
			kept = len(line)
		} else if shown[strings.TrimSpace(key)] {
			kept = len(key)
		}
		varied.WriteString(line[:kept] + redact.VaryText(line[kept:]))
	}
	return varied.Bytes()
}

// keyOf returns a line up to and with its first "=" or ":".
func keyOf(line string) string { return line[:strings.IndexAny(line, "=:")+1] }

// formatOf returns nothing for a file that is not encrypted.
func formatOf(text []byte) string {
	var object map[string]any
	switch {
	case dotenvMAC.Match(text):
		return "dotenv"
	case iniMAC.Match(text):
		return "ini"
	case macOf(text) == "":
		return ""
	case json.Unmarshal(text, &object) != nil:
		return "yaml"
	}
	// SOPS stores a file of any other format as the one value of a JSON object.
	if _, isString := object["data"].(string); isString && len(object) == 2 {
		return "binary"
	}
	return "json"
}

func (d *Decrypter) noteAssignments(encrypted, plain []byte) {
	secret := map[string]bool{}
	for line := range bytes.Lines(encrypted) {
		if key, value := assignment(line); strings.HasPrefix(value, redact.CipherPrefix) {
			secret[key] = true
		}
	}
	for line := range bytes.Lines(plain) {
		if key, value := assignment(line); secret[key] {
			d.note(redact.NewValue(value, redact.Field{Path: ".data." + key}))
		}
	}
}

func assignment(line []byte) (key, value string) {
	key, value, _ = strings.Cut(string(line), "=")
	return strings.TrimSpace(key), strings.TrimSpace(value)
}
