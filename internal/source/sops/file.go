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
	plain, err := run(ctx, format, text)
	if err != nil {
		return nil, err
	}
	switch format {
	case "dotenv", "ini":
		d.noteAssignments(text, plain)
	case "binary":
		d.note(string(plain), redact.Field{})
	default:
		w := writer{decrypter: d}
		if w.stream(text, plain) != nil {
			// Without knowing which values were secret, all of it is.
			d.note(string(plain), redact.Field{})
		}
	}
	return plain, nil
}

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
		if key, value := assignment(line); strings.HasPrefix(value, cipherPrefix) {
			secret[key] = true
		}
	}
	for line := range bytes.Lines(plain) {
		if key, value := assignment(line); secret[key] {
			d.note(value, redact.Field{Path: ".data." + key})
		}
	}
}

func assignment(line []byte) (key, value string) {
	key, value, _ = strings.Cut(string(line), "=")
	return strings.TrimSpace(key), strings.TrimSpace(value)
}
