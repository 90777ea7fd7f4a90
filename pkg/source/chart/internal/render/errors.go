package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/budget"
	"github.com/deployer/deployer/internal/chartstate"
)

const maxErrorLines = 24

// explain tidies an error of Helm's engine: real paths, nothing of what
// instrument added, and one line for a recursion instead of a thousand.
func (r *renderer) explain(err error) error {
	// The column is dropped because instrument shifts it.
	place := regexp.MustCompile(`(` + regexp.QuoteMeta(r.chart.Name()) + `/(?:templates|charts)/[^\s:"]+)(:\d+)(?::\d+)?`)
	text := err.Error()
	if limit, places := budget.Passed(err), place.FindAllStringSubmatch(text, -1); limit != nil && places != nil {
		// The last place is the innermost.
		where := places[len(places)-1]
		if errors.Is(limit, budget.ErrRecursion) {
			where = places[0]
		}
		return fmt.Errorf("%s%s: %w", chartstate.DisplayName(where[1], r.folder), where[2], limit)
	}
	text = place.ReplaceAllStringFunc(text, func(match string) string {
		where := place.FindStringSubmatch(match)
		return chartstate.DisplayName(where[1], r.folder) + where[2]
	})
	lines := strings.Split(budget.Uninstrument(text), "\n")
	if len(lines) > maxErrorLines {
		lines = slices.Concat(lines[:maxErrorLines/2], []string{"..."}, lines[len(lines)-maxErrorLines/2:])
	}
	return errors.New(strings.Join(lines, "\n"))
}
