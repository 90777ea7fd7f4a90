package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Preflight runs the checks that the preflightRules of the input's Config turn on. It writes nothing.
func (p *Plan) Preflight(ctx context.Context) error {
	changes := make([]*planning.Change, len(p.steps))
	for i, step := range p.steps {
		changes[i] = step.Planned
	}
	return p.preflight(ctx, changes...)
}

func (p *Plan) preflight(ctx context.Context, changes ...*planning.Change) error {
	checks := p.request.kapp.Preflights
	if checks == nil {
		checks = p.config.Preflights()
	}
	return preflight.Run(ctx, p.app.client, checks, changes)
}

// kapp learns what the server refuses when it writes, after its preflight checks.
// A plan learns it earlier, from a dry run, and still owes scripts kapp's words
// and the objections of the checks that the refusal keeps from running.

// refusedWrite words the error that planning a manifest has ended with.
func (p *planner) refusedWrite(ctx context.Context, o, live *resources.Object, err error) error {
	if !cluster.IsRefusal(err) {
		return err
	}
	if where, says, found := strings.Cut(err.Error(), ": "+kapp.ServerSays); found && p.request.kapp.Wording {
		err = fmt.Errorf("%w\nSee %s", kapp.WriteError(o, live != nil, says), where)
	}
	change := planning.Plain(diff.Change{Op: diff.Create, Desired: o, Live: live})
	if live != nil {
		change.Op = diff.Update
	}
	return errors.Join(p.preflight(ctx, change), err)
}

// refusedUpdates returns what kapp would say of the changes to immutable fields.
func (p *planner) refusedUpdates(ctx context.Context) error {
	var errs []error
	for _, step := range p.steps {
		if step.Immutable == nil || step.Replace || step.Strategy == diff.Skip {
			continue
		}
		errs = append(errs, p.preflight(ctx, step.Planned))
		if says := step.Immutable.Reason; p.request.kapp.Wording && strings.Contains(says, " is invalid: ") {
			errs = append(errs, kapp.WriteError(step.Desired, true, says+" (reason: Invalid)"))
		}
	}
	return errors.Join(errs...)
}
