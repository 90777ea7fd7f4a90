package diff

import (
	"context"

	"github.com/deployer/deployer/pkg/resources"
)

// rebaseMode puts the whole object, and shows the diff between the live object
// and the body that is put. The server's defaults therefore show as removed,
// unless a rebase rule keeps them.
type rebaseMode struct{ clientSide }

func (m rebaseMode) planUpdate(ctx context.Context, c *Change) error {
	return m.planPut(ctx, c, "", func(body, _ *resources.Object) { m.compare(c, body, false) })
}

// digest is empty because this mode compares with the live object every time.
func (rebaseMode) digest(context.Context, *Change, *resources.Object) string { return "" }
