package sops

import (
	"bytes"
	"context"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/redact"
)

var (
	documentStart  = regexp.MustCompile(`(?m)^---(\s|$)`)
	encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:\w+\]$`)
)

// part is a stretch of a stream: plain text, or the documents that SOPS
// encrypted as one file. Those have one MAC, which covers them all.
type part struct {
	text []byte
	mac  string
}

func (d *Decrypter) documents(ctx context.Context, file []byte, of content) ([]byte, error) {
	text := ciphertext(file)
	if line := lineWithoutMetadata(text, of); line > 0 {
		return nil, fmt.Errorf("the value on line %d is encrypted with SOPS, but its document lacks the complete sops section that decrypting needs; "+
			"was the file cut off, or the value copied from another?", line)
	}
	parts := splitParts(text)
	var out bytes.Buffer
	encrypted, lines, newline := false, 0, []byte("\n")
	for i, p := range parts {
		lines += bytes.Count(p.text, newline)
		if p.mac == "" {
			out.Write(p.text)
			continue
		}
		plain, err := d.decryptDocuments(ctx, p.text)
		if err != nil {
			return nil, err
		}
		if out.Len() > 0 {
			out.WriteString("---\n")
		}
		out.Write(d.noteDocuments(p.text, plain, of))
		// The documents that follow keep their lines.
		if i < len(parts)-1 {
			out.Write(bytes.Repeat(newline, max(lines-bytes.Count(out.Bytes(), newline), 1)))
		}
		encrypted = true
	}
	if !encrypted {
		return file, nil
	}
	return out.Bytes(), nil
}

// decryptDocuments also reads YAML that SOPS has stored as bytes, as it does for a name such as values.yaml.enc.
func (d *Decrypter) decryptDocuments(ctx context.Context, text []byte) ([]byte, error) {
	if formatOf(text) != "binary" {
		return d.decrypt(ctx, "yaml", text)
	}
	plain, err := d.decrypt(ctx, "binary", text)
	if err != nil {
		return nil, err
	}
	plain = asUTF8(plain)
	// A JSON file whose only key is "data" is stored the same way.
	if documents, _ := parse(plain); len(documents) == 1 {
		if _, isText := documents[0].(string); isText {
			return d.decrypt(ctx, "yaml", text)
		}
	}
	return plain, aliases.Check(plain)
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
func lineWithoutMetadata(text []byte, of content) int {
	linesBefore := 0
	for _, document := range splitDocuments(text) {
		var root yaml.Node
		if bytes.Contains(document, []byte(redact.CipherPrefix)) && redact.MAC(string(document)) == "" && yaml.Unmarshal(document, &root) == nil && len(root.Content) > 0 {
			kind := child(root.Content[0], "kind")
			matters := of != objects || kind != nil && (kind.Value == "Secret" || encryptedValue.MatchString(kind.Value))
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
	if !bytes.Contains(document, []byte(redact.CipherPrefix)) || yaml.Unmarshal(document, &head) != nil || redact.IsForOperator(head.Kind) {
		return ""
	}
	return head.Sops.MAC
}

// child returns the value of a key, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}
