package scaffold

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/values"
)

// takeIntegers takes out the values that came from --set, and returns them by their paths. A values file would turn
// them into floats, which templates print and compare differently.
func takeIntegers(given map[string]any) map[string]int64 {
	taken := map[string]int64{}
	values.MapLeaves(given, func(path values.Path, leaf any) any {
		// A project file can have neither an empty key nor a variable in a path.
		if number, is := leaf.(int64); is && !slices.Contains(path, any("")) && !strings.Contains(path.String(), "${") {
			taken[path.String()] = number
			// A list stays whole, so that its items keep their places.
			if at := fieldpath.MakePathOrDie(path...); len(fields.EnclosingItem(at)) == 0 {
				fields.Omit(given, at)
			}
		}
		return nil
	})
	return taken
}
