package guard

import (
	"fmt"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// maxDeletes refuses to prune more objects than the limit.
func maxDeletes(p Plan) error { return LimitPrunes(Pruned(p.Steps, p.Action), p.MaxDeletes) }

// Pruned names the objects that count against the limit.
func Pruned(steps []*clusterapply.Step, action Action) (pruned refusal.List) {
	for _, step := range steps {
		if (step.Prune || action == PruneApp) && Destroys(step) {
			pruned.Addf(step.Live.Key(), "%s", step.Live)
		}
	}
	return pruned
}

// LimitPrunes refuses more pruned objects than a limit, which may be nil.
func LimitPrunes(pruned refusal.List, limit *int) error {
	if limit == nil || len(pruned) <= *limit {
		return nil
	}
	heading := fmt.Sprintf("The deploy would prune %d objects, more than %s %d", len(pruned), option.MaxDeletes, *limit)
	return pruned.Sorted().Refuse(refusal.TooManyDeletes, heading, "To consent, pass %s %d.", option.MaxDeletes, len(pruned))
}
