package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"helm.sh/helm/v4/pkg/provenance"
	"k8s.io/client-go/util/homedir"
)

var errUnsigned = errors.New("it cannot be verified without its provenance file")

// verify checks that a key in the keyring has signed the package. As in Helm, the default keyring is GnuPG's.
func verify(a archive, keyring string) error {
	if a.provenance == nil {
		return errUnsigned
	}
	if keyring == "" {
		folder := cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(homedir.HomeDir(), ".gnupg"))
		keyring = filepath.Join(folder, "pubring.gpg")
		if _, err := os.Stat(keyring); err != nil {
			keyring = filepath.Join(folder, "pubring.kbx")
		}
	}
	keys, err := provenance.NewFromKeyring(keyring, "")
	if err != nil {
		return fmt.Errorf("reading the keyring %s: %w", keyring, err)
	}
	if _, err := keys.Verify(a.data, a.provenance, a.name); err != nil {
		return fmt.Errorf("it fails verification with the keyring %s: %w", keyring, err)
	}
	return nil
}
