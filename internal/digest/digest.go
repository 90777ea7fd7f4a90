// Package digest fingerprints manifest data.
package digest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
)

// Of returns a short, stable fingerprint of values that can be written as JSON.
func Of(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(err) // manifest data is JSON by construction
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:16])
}
