package scaffold

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/pkg/source/chart"
)

// integers collects the values that came from --set. A values file would turn
// them into floats, which templates print and compare differently.
type integers struct {
	byPath map[string]int64
}

// take returns a value without its integers, and whether anything of it stays.
func (n *integers) take(value any, path string) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		rest := map[string]any{}
		for key, item := range value {
			// A project file can have neither key in a path.
			if key == "" || strings.Contains(key, "${") {
				rest[key] = item
			} else if item, stays := n.take(item, strings.TrimPrefix(path+"."+chart.EscapeKey(key), ".")); stays {
				rest[key] = item
			}
		}
		return rest, len(rest) > 0 || len(value) == 0
	case []any:
		// The list stays whole, so that its items keep their places.
		for i, item := range value {
			n.take(item, fmt.Sprintf("%s[%d]", path, i))
		}
	case int64:
		n.byPath[path] = value
		return nil, false
	}
	return value, true
}
