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

// causesInterval is how often awaited objects are checked for why they are not ready. A shorter wait costs no request.
const causesInterval = 2 * time.Second

// tellCauses shows why the awaited objects are not ready, until the context ends or a cause lasts longer than --fail-after.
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
			progress.Causes(steps[i], inspect.Masked(findings, s.secrets.text))
			if steps[i].Hook {
				s.hookLogs.note(ctx, s.client, roots[i], findings)
			}
		}
		blocked = blocked.next(steps, causes, started)
		if err := limit.check(blocked, started); err != nil {
			// The channel has no buffer, so if the apply has ended meanwhile, the error cannot stay
			// there and abort its rollback.
			select {
			case limit.abort <- err:
			case <-ctx.Done():
			}
			return
		}
		// If the requests were slow, pause longer, to limit the load on the API server.
		pause = max(causesInterval, 5*time.Since(started))
	}
}
