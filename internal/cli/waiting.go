package cli

import (
	"context"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// causesInterval is how often a wait is looked into. A wait that ends sooner costs no request.
const causesInterval = 2 * time.Second

// tellCauses shows what holds up the awaited objects, until the context ends or a cause outlasts the limit.
func (s *session) tellCauses(ctx context.Context, progress *ui.Progress, limit blockLimit) {
	var blocked blockages
	for pause := causesInterval; cluster.Sleep(ctx, pause) == nil; {
		started := time.Now()
		var steps []*clusterapply.Step
		var roots []*resources.Object
		for _, event := range progress.Awaited() {
			if event.Object != nil {
				steps, roots = append(steps, event.Step), append(roots, event.Object)
			}
		}
		causes := inspect.WhyWaiting(ctx, s.client, roots)
		for i, findings := range causes {
			progress.Causes(steps[i], s.secrets.findings(findings))
			if steps[i].Hook {
				s.hookLogs.note(ctx, s.client, roots[i], findings)
			}
		}
		blocked = blocked.next(steps, causes, started)
		if err := limit.check(blocked, started); err != nil {
			// The channel has no buffer, so an apply that has ended meanwhile leaves nothing for its rollback to find.
			select {
			case limit.abort <- err:
			case <-ctx.Done():
			}
			return
		}
		// Where listing the pods takes long, the server gets a longer rest.
		pause = max(causesInterval, 5*time.Since(started))
	}
}
