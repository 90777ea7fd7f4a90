package guard

import (
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/clusterapply"
)

// maxDeletes refuses to prune more objects than the limit.
func maxDeletes(p Plan) error { return LimitPrunes(Pruned(p.Steps, p.Action), p.MaxDeletes) }

// Pruned names the objects that count against the limit.
func Pruned(steps []*clusterapply.Step, action Action) (pruned []string) {
	for _, step := range steps {
		if (step.Prune || action == PruneApp) && Destroys(step) {
			pruned = append(pruned, step.Live.String())
		}
	}
	return pruned
}

// LimitPrunes refuses more pruned objects than a limit, which may be nil.
func LimitPrunes(pruned []string, limit *int) error {
	if limit == nil || len(pruned) <= *limit {
		return nil
	}
	slices.Sort(pruned)
	return Refusal(fmt.Sprintf("The deploy would prune %d objects, more than --max-deletes %d", len(pruned), *limit),
		pruned, fmt.Sprintf("To consent, pass --max-deletes %d.", len(pruned)))
}
