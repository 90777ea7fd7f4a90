package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
)

// delete removes the objects, then the app's state, and last the Namespace that held the state. If
// it is interrupted before that, the next run finds the Namespace by its annotation.
func (s *session) delete(ctx context.Context, plan *Plan) error {
	if err := s.DropOtherCopy(ctx); err != nil {
		return err
	}
	last := plan.stateNamespaceStep(diff.Delete)
	_, err := plan.run(ctx, s.Client, s.options, without(plan.steps, last))
	if helm.EndedAtHook(err) {
		err = fmt.Errorf("%w\nTo delete the app without its hooks, pass %s.", err, option.NoHooks)
	}
	if err == nil && (!plan.Partial || last != nil && last.Strategy != diff.Orphan) {
		err = s.Delete(ctx, plan.state)
	}
	ok, finished := err == nil, time.Now().UTC()
	err = cmp.Or(err, s.Release(ctx, func(r *record.Record) { r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful = finished, &ok }))
	if err != nil || last == nil {
		return err
	}
	_, err = plan.run(ctx, s.app.client, s.options, []*clusterapply.Step{last})
	return err
}
