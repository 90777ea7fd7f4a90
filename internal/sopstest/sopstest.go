// Package sopstest encrypts files for tests, with the sops on PATH.
package sopstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"
)

// KeyVariable is the environment variable in which sops looks for a private age key.
const KeyVariable = "SOPS_AGE_KEY"

// Key is a new age key.
type Key struct {
	t               *testing.T
	Private, Public string
}

// NewKey makes a key.
func NewKey(t *testing.T) Key {
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	return Key{t, identity.String(), identity.Recipient().String()}
}

// Encrypt returns a text as sops encrypts a file of that name.
func (k Key) Encrypt(name, text string, flags ...string) string {
	path := filepath.Join(k.t.TempDir(), name)
	require.NoError(k.t, os.WriteFile(path, []byte(text), 0o600))
	encrypted, err := exec.Command("sops", slices.Concat([]string{"--encrypt", "--age", k.Public}, flags, []string{path})...).Output()
	require.NoError(k.t, err)
	return string(encrypted)
}
