package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var (
	documentStart  = regexp.MustCompile(`(?m)^---(\s|$)`)
	encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:\w+\]$`)
	// anyMAC also finds that of a file which is nested, for something in the cluster to decrypt.
	anyMAC = regexp.MustCompile(`mac"?\s*[:=]\s*['"]?ENC\[`)
)

// part is a stretch of a stream: plain text, or the documents that SOPS
// encrypted as one file. Those have one MAC, which covers them all.
type part struct {
	text []byte
	mac  string
}

func (d *Decrypter) documents(ctx context.Context, file []byte, objects bool) ([]byte, error) {
	text := ciphertext(file)
	if line := lineWithoutMetadata(text, objects); line > 0 {
		return nil, fmt.Errorf("the value on line %d is encrypted with SOPS, but its document lacks the complete sops section that decrypting needs; "+
			"was the file cut off, or the value copied from another?", line)
	}
	parts := splitParts(text)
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
	for _, document := range splitDocuments(text) {
		if mac := macOf(document); len(parts) == 0 || parts[len(parts)-1].mac != mac {
			parts = append(parts, part{mac: mac})
		}
		last := &parts[len(parts)-1]
		last.text = append(last.text, document...)
	}
	return parts
}

func splitDocuments(text []byte) (documents [][]byte) {
	start := 0
	for _, next := range append(documentStart.FindAllIndex(text, -1), []int{len(text)}) {
		documents, start = append(documents, text[start:next[0]]), next[0]
	}
	return documents
}

// lineWithoutMetadata finds a value that nobody can decrypt, and that would become a password
// as it is. It looks in values files and Secrets, and returns 0 if there is none.
func lineWithoutMetadata(text []byte, objects bool) int {
	linesBefore := 0
	for _, document := range splitDocuments(text) {
		var root yaml.Node
		if bytes.Contains(document, []byte(cipherPrefix)) && !anyMAC.Match(document) && yaml.Unmarshal(document, &root) == nil && len(root.Content) > 0 {
			kind := child(root.Content[0], "kind")
			matters := !objects || kind != nil && (kind.Value == "Secret" || encryptedValue.MatchString(kind.Value))
			if value := firstEncrypted(&root); matters && value != nil {
				return linesBefore + value.Line
			}
		}
		linesBefore += bytes.Count(document, []byte("\n"))
	}
	return 0
}

func firstEncrypted(node *yaml.Node) *yaml.Node {
	if encryptedValue.MatchString(node.Value) {
		return node
	}
	for _, below := range node.Content {
		if found := firstEncrypted(below); found != nil {
			return found
		}
	}
	return nil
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
