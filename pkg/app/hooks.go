package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// hookRun is the hooks that one deploy runs.
type hookRun struct {
	manifests []hooks.Manifest
	install   bool
}

// dueHooks returns the install or the upgrade hooks. There are none unless the
// deploy changes something, or follows one that did not finish.
func dueHooks(sc *scope, all []hooks.Manifest, steps []*clusterapply.Step, revision newRevision, takesOver bool) hookRun {
	s := sc.state
	unfinished := s.store != nil && !s.Record.Spec.LastChange.Succeeded()
	changed := s.digests.Content != "" && s.digests.Content != revision.content || slices.ContainsFunc(steps, (*clusterapply.Step).ChangesContent)
	if sc.request.drift || !unfinished && !changed {
		return hookRun{}
	}
	install := s.Record.Installing && !takesOver && (s.store != nil || len(sc.live.objects) == 0)
	return hookRun{hooks.Running(all, install), install}
}

// addHooks plans the hooks' objects, and returns the steps with theirs around them.
func addHooks(ctx context.Context, sc *scope, set *diff.ChangeSet, versions kapp.Versions, due hookRun, steps []*clusterapply.Step) ([]*clusterapply.Step, objectChanges, error) {
	if len(due.manifests) == 0 {
		return steps, objectChanges{}, nil
	}
	manifests := hooks.Objects(due.manifests)
	for _, o := range manifests {
		if err := versions.RewriteReferences(o, sc.config); err != nil {
			return nil, objectChanges{}, err
		}
	}
	objects, err := computeChanges(ctx, sc, set, versions, manifests)
	if err != nil {
		return nil, objectChanges{}, err
	}
	creates := make([]*clusterapply.Step, len(manifests))
	for i, change := range objects.changes {
		creates[i] = newStep(ctx, sc, change)
	}
	return hooks.Around(steps, due.manifests, creates, due.install), objects, nil
}
