package encrypt

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/stretchr/testify/require"
)

func newKey(t *testing.T) (key *age.X25519Identity, path string) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "key.txt")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff# a comment\r\n"+key.String()+"\r\n"), 0o600))
	return key, path
}

func TestOpen(t *testing.T) {
	key, keyFile := newKey(t)
	_, otherFile := newKey(t)
	var recipients Recipients
	require.NoError(t, recipients.Add(" "+key.Recipient().String()+"\n"))
	var encrypted, armored bytes.Buffer
	require.NoError(t, recipients.Write(&encrypted, func(w io.Writer) error {
		_, err := io.WriteString(w, "the plan")
		return err
	}))
	require.NotContains(t, encrypted.String(), "the plan")
	w := armor.NewWriter(&armored)
	_, _ = w.Write(encrypted.Bytes())
	require.NoError(t, w.Close())

	for name, c := range map[string]struct {
		stream     []byte
		identities []string
		problem    string
	}{
		"encrypted":     {encrypted.Bytes(), []string{otherFile, keyFile}, ""},
		"armored":       {armored.Bytes(), []string{keyFile}, ""},
		"plain":         {[]byte("the plan"), nil, ""},
		"with a BOM":    {[]byte("\ufeffthe plan"), nil, ""},
		"no key":        {encrypted.Bytes(), nil, "--identity"},
		"another key":   {encrypted.Bytes(), []string{otherFile}, "not encrypted to a key in " + otherFile},
		"not a key":     {encrypted.Bytes(), []string{"encrypt.go"}, "holds no age key"},
		"key as a path": {encrypted.Bytes(), []string{key.String()}, "not the key itself"},
		"cut header":    {encrypted.Bytes()[:50], []string{keyFile}, "damaged"},
		"cut payload":   {encrypted.Bytes()[:encrypted.Len()-1], []string{keyFile}, "failed to decrypt"},
	} {
		var text []byte
		plain, err := Open(bytes.NewReader(c.stream), c.identities)
		if err == nil {
			text, err = io.ReadAll(plain)
		}
		if c.problem == "" {
			require.NoError(t, err, name)
			require.Equal(t, "the plan", string(text), name)
		} else {
			require.ErrorContains(t, err, c.problem, name)
			require.NotContains(t, err.Error(), key.String(), name)
		}
	}
	require.EqualError(t, recipients.Add(key.String()), "expected a public key, such as age1... or ssh-ed25519 AAAA...")
}
