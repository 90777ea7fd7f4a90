package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"filippo.io/age"

	"github.com/deployer/deployer/internal/shell"
)

// encryptSecrets writes an encrypted values file for each release. It then puts a sops on the tool's PATH
// that first waits 300 ms, as for a cloud's key service.
func (t *trial) encryptSecrets(ctx context.Context, releases int) error {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	for i := range releases {
		file := filepath.Join(t.dir, secretsFile(i))
		if err := writeFile(file, fmt.Appendf(nil, "podAnnotations: {token: token-of-release-%d}\n", i)); err != nil {
			return err
		}
		if err := execute(ctx, "sops", "--encrypt", "--in-place", "--age", key.Recipient().String(), file); err != nil {
			return err
		}
	}
	sops, err := exec.LookPath("sops")
	if err != nil {
		return err
	}
	t.env = []string{"SOPS_AGE_KEY=" + key.String(), "PATH=" + t.dir + string(os.PathListSeparator) + os.Getenv("PATH")}
	return os.WriteFile(filepath.Join(t.dir, "sops"), []byte("#!/bin/sh\nsleep 0.3\nexec "+shell.Quote(sops)+" \"$@\"\n"), 0o700)
}

func secretsFile(release int) string { return fmt.Sprintf("secrets/release-%d.yaml", release) }
