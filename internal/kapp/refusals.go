package kapp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Checks runs kapp's preflight checks and reports refusals as kapp does.
//
// kapp runs its preflight checks first, and learns what the server refuses only when it
// writes. A plan learns that earlier, from a dry run. Scripts still expect the
// preflight checks' objections and kapp's words, so both are added to the refusal.
type Checks struct {
	Options Options
	Client  *cluster.Client
	Config  *config.Config
}

// Preflight runs the checks that --preflight or the Config turn on.
func (c Checks) Preflight(ctx context.Context, changes ...*diff.Change) error {
	checks := c.Options.Preflights
	if checks == nil {
		checks = c.Config.Preflights()
	}
	return preflight.Run(ctx, c.Client, checks, lists.Map(changes, func(change *diff.Change) *preflight.Change {
		return &preflight.Change{Change: change, Write: change.Requests()}
	}))
}

// Reword rewords the errors of a change set.
func (c Checks) Reword(ctx context.Context, err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	errs := slices.Clone(joined.Unwrap())
	for i, err := range errs {
		if failed, ok := errors.AsType[*diff.Error](err); ok && cluster.IsRefusal(failed) {
			errs[i] = c.refusedWrite(ctx, failed)
		}
	}
	return errors.Join(errs...)
}

func (c Checks) refusedWrite(ctx context.Context, failed *diff.Error) error {
	err, change := failed.Err, &diff.Change{Op: diff.Create, Desired: failed.Desired, Live: failed.Live}
	if failed.Live != nil {
		change.Op = diff.Update
	}
	if at, located := errors.AsType[*resources.Error](err); located && c.Options.Wording && errors.As(at, new(cluster.ServerError)) {
		err = fmt.Errorf("%w\nSee %s", WriteError(failed.Desired, failed.Live != nil, at.Err), at.Where)
	}
	return errors.Join(c.Preflight(ctx, change), err)
}

// Refusal returns what kapp would say of changes to immutable fields, and of
// objects outside the namespaces that --allow-check permits.
func (c Checks) Refusal(ctx context.Context, changes []*diff.Change, defaultNamespace string) error {
	var errs []error
	manifests := make([]*resources.Object, len(changes))
	for i, change := range changes {
		manifests[i] = change.Desired
		if change.Immutable == nil || change.Replace || change.Strategy == diff.Skip {
			continue
		}
		errs = append(errs, c.Preflight(ctx, change))
		if says := change.Immutable.Reason; c.Options.Wording && strings.Contains(says, " is invalid: ") {
			errs = append(errs, WriteError(change.Desired, true, fmt.Errorf("API server says: %s (reason: Invalid)", says)))
		}
	}
	return errors.Join(append(errs, c.Options.checkAllowed(manifests, defaultNamespace))...)
}
