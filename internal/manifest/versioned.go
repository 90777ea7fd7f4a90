package manifest

import (
	"strconv"
	"strings"

	"github.com/deployer/deployer/pkg/resources"
)

// VersionInfix separates a versioned object's name from its version number.
const VersionInfix = "-ver-"

// BaseKey returns the key under which a versioned object stands in the input, and its version.
// For any other key the version is 0.
func BaseKey(key resources.Key) (resources.Key, int) {
	at := strings.LastIndex(key.Name, VersionInfix)
	if at < 0 {
		return key, 0
	}
	version, err := strconv.Atoi(key.Name[at+len(VersionInfix):])
	if err != nil || version < 1 {
		return key, 0
	}
	key.Name = key.Name[:at]
	return key, version
}

// NewestVersion returns the highest that some objects have of a versioned one, or 0.
func NewestVersion(objects map[resources.Key]*resources.Object, base resources.Key) (newest int) {
	for key := range objects {
		if other, version := BaseKey(key); other == base {
			newest = max(newest, version)
		}
	}
	return newest
}
