package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/preflight"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// kapp learns what the server refuses when it writes, after its preflight checks.
// A plan learns it earlier, from a dry run, and still owes scripts kapp's words.

// refusedWrite words the error that planning a manifest has ended with.
func (p *planner) refusedWrite(ctx context.Context, o, live *resources.Object, err error) error {
	if !cluster.IsRefusal(err) {
		return err
	}
	if where, says, found := strings.Cut(err.Error(), ": "+kapp.ServerSays); found && p.request.kapp.Wording {
		err = fmt.Errorf("%w\nSee %s", kapp.WriteError(o, live != nil, says), where)
	}
	change := &diff.Change{Op: diff.Create, Desired: o, Live: live}
	if live != nil {
		change.Op = diff.Update
	}
	return errors.Join(p.preempted(ctx, change), err)
}

// refusedUpdates returns what kapp would say of the changes to immutable fields.
func (p *planner) refusedUpdates(ctx context.Context) error {
	var errs []error
	for _, step := range p.Steps {
		if step.Immutable == nil || step.Replace || step.Strategy == diff.Skip {
			continue
		}
		errs = append(errs, p.preempted(ctx, step.Change))
		if says := step.Immutable.Reason; p.request.kapp.Wording && strings.Contains(says, " is invalid: ") {
			errs = append(errs, kapp.WriteError(step.Desired, true, says+" (reason: Invalid)"))
		}
	}
	return errors.Join(errs...)
}

// preempted returns the objections of the preflight checks that a refusal keeps from running.
func (p *planner) preempted(ctx context.Context, change *diff.Change) error {
	checks := p.request.kapp.Preflights
	if checks == nil {
		checks = p.Preflights()
	}
	return preflight.Run(ctx, p.app.client, checks, []*diff.Change{change})
}
