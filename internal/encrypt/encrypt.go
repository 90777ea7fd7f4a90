// Package encrypt encrypts saved plans with age.
package encrypt

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const ageHeader = "age-encryption.org/"

// Recipients are public keys. With none, nothing is encrypted.
type Recipients []age.Recipient

// Add takes an age or SSH public key. Its error does not quote the text, which may be a private key.
func (r *Recipients) Add(key string) error {
	key = strings.TrimSpace(key)
	if recipient, err := agessh.ParseRecipient(key); err == nil {
		*r = append(*r, recipient)
		return nil
	}
	recipients, err := age.ParseRecipients(strings.NewReader(key))
	if err != nil {
		return errors.New("expected a public key, such as age1... or ssh-ed25519 AAAA...")
	}
	*r = append(*r, recipients...)
	return nil
}

// Write encrypts what save writes, on its way to w.
func (r Recipients) Write(w io.Writer, save func(io.Writer) error) error {
	if len(r) == 0 {
		return save(w)
	}
	encrypted, err := age.Encrypt(w, r...)
	if err != nil {
		return err
	}
	if err := save(encrypted); err != nil {
		return err
	}
	return encrypted.Close()
}

// Open returns the plain text of a stream, which need not be encrypted. A
// damaged stream fails when it is read, so read it all before acting on it.
func Open(stream io.Reader, identityFiles []string) (io.Reader, error) {
	buffered := bufio.NewReader(transform.NewReader(stream, asUTF8()))
	// A failed read fails again for whoever reads on.
	start, _ := buffered.Peek(len(armor.Header))
	switch stream = buffered; {
	case string(start) == armor.Header:
		stream = armor.NewReader(buffered)
	case !bytes.HasPrefix(start, []byte(ageHeader)):
		return buffered, nil
	}
	if len(identityFiles) == 0 {
		return nil, errors.New("it is encrypted with age; name the file with its private key in --identity")
	}
	var identities []age.Identity
	for _, path := range identityFiles {
		more, err := readIdentities(path)
		if err != nil {
			return nil, fmt.Errorf("--identity: %w", err)
		}
		identities = append(identities, more...)
	}
	plain, err := age.Decrypt(stream, identities...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return nil, fmt.Errorf("it is not encrypted to a key in %s", strings.Join(identityFiles, " or "))
	} else if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return plain, nil
}

// asUTF8 reads text that Windows saved with a byte order mark, and leaves any other bytes alone.
func asUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

func readIdentities(path string) ([]age.Identity, error) {
	if strings.Contains(path, "AGE-SECRET-KEY-") || strings.Contains(path, "PRIVATE KEY-----") {
		return nil, errors.New("expected the path of a file, not the key itself")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, _ = transform.Bytes(asUTF8(), text)
	if identity, err := agessh.ParseIdentity(text); err == nil {
		return []age.Identity{identity}, nil
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s holds no age key, nor an SSH key without a passphrase", path)
	}
	return identities, nil
}
