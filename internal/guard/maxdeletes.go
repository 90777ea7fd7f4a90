package guard

import (
	"fmt"
	"slices"
)

// maxDeletes refuses to prune more objects than the limit.
func maxDeletes(p Plan) error {
	var pruned []string
	for _, step := range p.Steps {
		if (step.Prune || p.Action == PruneApp) && Destroys(step) {
			pruned = append(pruned, step.Live.String())
		}
	}
	if p.MaxDeletes == nil || len(pruned) <= *p.MaxDeletes {
		return nil
	}
	slices.Sort(pruned)
	return Refusal(fmt.Sprintf("The deploy would prune %d objects, more than --max-deletes %d", len(pruned), *p.MaxDeletes),
		pruned, fmt.Sprintf("To consent, pass --max-deletes %d.", len(pruned)))
}
