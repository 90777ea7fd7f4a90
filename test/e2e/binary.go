package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/deployer/deployer/internal/testcluster"
)

// binDir holds the binary under each of its names.
var binDir string

// Main provides the binary and runs the tests.
func Main(m *testing.M) (err error) {
	if os.Getenv(testcluster.KubeconfigVar) != "" {
		if binDir, err = os.MkdirTemp("", "deployer-e2e-"); err != nil {
			return err
		}
		defer os.RemoveAll(binDir)
		if err := provideBinary(); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

func provideBinary() error {
	binary := filepath.Join(binDir, "deployer")
	var err error
	if given := os.Getenv("DEPLOYER_TEST_BINARY"); given != "" {
		err = link(given, binary)
	} else if out, buildErr := exec.Command("go", "build", "-o", binary, "../../cmd/deployer").CombinedOutput(); buildErr != nil {
		err = fmt.Errorf("building deployer: %w\n%s", buildErr, out)
	}
	return errors.Join(err,
		link(binary, filepath.Join(binDir, "kapp")),
		link(binary, filepath.Join(binDir, "kubectl-deployer")))
}

func link(target, name string) error {
	target, err := filepath.Abs(target)
	if err != nil {
		return err
	}
	return os.Symlink(target, name)
}
