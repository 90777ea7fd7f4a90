package record

import (
	"crypto/sha256"
	"fmt"

	"github.com/deployer/deployer/pkg/resources"
)

// ObjectID stands for an object's key in the record. It is short, since all annotations together must fit 256 KiB.
func ObjectID(key resources.Key) string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(key.String())))
}
