package sops

import (
	"bytes"
	"context"
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)

// part is a stretch of a stream: plain text, or the documents that SOPS
// encrypted as one file. Those have one MAC, which covers them all.
type part struct {
	text []byte
	mac  string
}

func (d *Decrypter) documents(ctx context.Context, file []byte, objects bool) ([]byte, error) {
	parts := splitParts(ciphertext(file))
	var out bytes.Buffer
	encrypted := false
	for _, p := range parts {
		if p.mac == "" {
			out.Write(p.text)
			continue
		}
		plain, err := run(ctx, "yaml", p.text)
		if err != nil {
			return nil, err
		}
		w := writer{decrypter: d, objects: objects}
		if err := w.stream(p.text, plain); err != nil {
			// The parser's error could quote a decrypted value.
			return nil, errors.New("what sops decrypted does not match the file's structure, or has a value that JSON cannot hold")
		}
		out.Write(w.out.Bytes())
		encrypted = true
	}
	if !encrypted {
		return file, nil
	}
	return out.Bytes(), nil
}

// splitParts lets a pipe carry several encrypted files, and plain ones between them.
func splitParts(text []byte) []part {
	var parts []part
	start := 0
	for _, next := range append(documentStart.FindAllIndex(text, -1), []int{len(text)}) {
		document := text[start:next[0]]
		start = next[0]
		if mac := macOf(document); len(parts) == 0 || parts[len(parts)-1].mac != mac {
			parts = append(parts, part{mac: mac})
		}
		last := &parts[len(parts)-1]
		last.text = append(last.text, document...)
	}
	return parts
}

// macOf returns nothing for a document that is not to be decrypted. The loader reports a broken one.
func macOf(document []byte) string {
	var head struct {
		Kind any
		Sops struct{ MAC string }
	}
	// A SopsSecret goes to the cluster encrypted, for an operator to decrypt.
	if !bytes.Contains(document, []byte(cipherPrefix)) || yaml.Unmarshal(document, &head) != nil || head.Kind == "SopsSecret" {
		return ""
	}
	return head.Sops.MAC
}
