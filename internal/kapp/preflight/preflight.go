// Package preflight holds kapp's optional checks of a change set. They run
// before the first write and change nothing.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Checks are the names that Run takes.
var Checks = []string{config.PermissionValidation, config.CRDUpgradeSafety}

// Change is a change with the requests that make it.
type Change struct {
	*diff.Change
	Write *write.Requests
}

// problem is one objection of a check to one object.
type problem struct {
	object *resources.Object
	detail string
}

// Run runs the named checks and reports all that they object to.
func Run(ctx context.Context, c *cluster.Client, checks []string, changes []*Change) error {
	if err := Validate(checks); err != nil {
		return err
	}
	var failures []error
	for _, name := range checks {
		var err error
		if name == config.PermissionValidation {
			err = checkPermissions(ctx, c, changes)
		} else {
			err = checkCRDs(changes)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("running preflight check %q: %w", name, err))
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("preflight checks failed: %w", errors.Join(failures...))
	}
	return nil
}

// Validate refuses an unknown or repeated name.
func Validate(checks []string) error {
	for i, name := range checks {
		if !slices.Contains(Checks, name) {
			return fmt.Errorf("unknown preflight check %q: choose from %s", name, strings.Join(Checks, ", "))
		}
		if slices.Contains(checks[:i], name) {
			return fmt.Errorf("duplicate preflight check %q", name)
		}
	}
	return nil
}

// report prints each distinct problem in kapp's words, which name no object, and names the affected objects on the next line.
func report(problems []problem) error {
	var errs []error
	for _, same := range lists.GroupBy(problems, func(p problem) string { return p.detail }) {
		first, others := same[0].object, len(same)-1
		where := first.String()
		if source := first.Source.String(); source != "" {
			where += " (" + source + ")"
		}
		if others > 0 {
			where += fmt.Sprintf(" and %d more", others)
		}
		errs = append(errs, fmt.Errorf("%s\n  for %s", same[0].detail, where))
	}
	return errors.Join(errs...)
}

// upserts reports whether a change sends its manifest to the server.
func upserts(change *Change) bool {
	return change.Op == diff.Create || change.Op == diff.Update && change.Strategy != diff.Skip
}
