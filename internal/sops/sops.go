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

	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/internal/redact"
)

// Decrypter decrypts files and collects their secret values. The zero one is
// ready, and it is safe for concurrent use.
type Decrypter struct {
	mu     sync.Mutex
	values []redact.Value
	// cache is made when it is first needed, unless it is shared.
	cache  *Cache
	varies bool
}

// Cache holds a func() ([]byte, error) with what sops printed, by format and encrypted text. The zero one is ready.
type Cache struct{ plain memo.Map[string, []byte] }

// Decrypter returns one that runs sops only for a text that no other of this Cache has met.
func (c *Cache) Decrypter() *Decrypter { return &Decrypter{cache: c} }

func (d *Decrypter) shared() *Cache {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cache = cmp.Or(d.cache, &Cache{})
	return d.cache
}

// Varied returns a Decrypter that gives the same files with other values in place of the secret ones.
func (d *Decrypter) Varied() *Decrypter { return &Decrypter{cache: d.shared(), varies: true} }

// decrypt runs sops once for each text.
func (d *Decrypter) decrypt(ctx context.Context, format string, text []byte) ([]byte, error) {
	return d.shared().plain.Get(format+string(text), func() ([]byte, error) { return run(ctx, format, text) })
}

// Values returns what has been decrypted so far, in a stable order.
func (d *Decrypter) Values() []redact.Value {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Compact(slices.SortedFunc(slices.Values(d.values), func(a, b redact.Value) int {
		return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(fmt.Sprint(a.Field), fmt.Sprint(b.Field)))
	}))
}

func (d *Decrypter) note(value redact.Value) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.values = append(d.values, value)
}

// Manifests returns YAML or JSON text with its encrypted documents decrypted.
// Text without such a document comes back as it is.
func (d *Decrypter) Manifests(ctx context.Context, text []byte) ([]byte, error) {
	return d.documents(ctx, text, objects)
}

// ChartValues is Manifests for a values file, in which kind and name are values like any other.
func (d *Decrypter) ChartValues(ctx context.Context, text []byte) ([]byte, error) {
	return d.documents(ctx, text, chartValues)
}

// IsEncrypted reports whether SOPS has encrypted a YAML or JSON file of one document.
func IsEncrypted(file []byte) bool { return macOf(ciphertext(file)) != "" }

// ciphertext returns a file as UTF-8 with LF line ends, or nil if nothing in it is encrypted.
func ciphertext(file []byte) []byte {
	text := asUTF8(file)
	if !bytes.Contains(text, []byte(redact.CipherPrefix)) {
		return nil
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

func asUTF8(file []byte) []byte {
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file); err == nil {
		return text
	}
	return file
}
