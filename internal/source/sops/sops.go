// Package sops decrypts files that SOPS encrypted, in memory, and notes the
// values that were secret.
package sops

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deployer/deployer/internal/redact"
)

// cipherPrefix starts each encrypted value.
const cipherPrefix = "ENC[AES256_GCM,"

// Decrypter decrypts files and collects their secret values. The zero one is
// ready, and it is safe for concurrent use.
type Decrypter struct {
	mu     sync.Mutex
	values []redact.Value
}

// Values returns what has been decrypted so far, in a stable order.
func (d *Decrypter) Values() []redact.Value {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Compact(slices.SortedFunc(slices.Values(d.values), func(a, b redact.Value) int {
		return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(fmt.Sprint(a.Field), fmt.Sprint(b.Field)))
	}))
}

func (d *Decrypter) note(scalar any, field redact.Field) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.values = append(d.values, redact.NewValue(scalar, field))
}

// Manifests returns YAML or JSON text with its encrypted documents decrypted.
// All keep their lines. Text without such a document comes back as it is.
func (d *Decrypter) Manifests(ctx context.Context, text []byte) ([]byte, error) {
	return d.documents(ctx, text, true)
}

// ChartValues is Manifests for a values file, in which kind and name are values like any other.
func (d *Decrypter) ChartValues(ctx context.Context, text []byte) ([]byte, error) {
	return d.documents(ctx, text, false)
}

// IsEncrypted reports whether SOPS has encrypted a YAML or JSON file of one document.
func IsEncrypted(file []byte) bool { return macOf(ciphertext(file)) != "" }

// ciphertext returns a file as UTF-8 with LF line ends, or nil if nothing in it is encrypted.
func ciphertext(file []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil || !bytes.Contains(text, []byte(cipherPrefix)) {
		return nil
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}
