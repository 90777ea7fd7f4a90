package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/kapp/filter"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

const defaultManager = "deployer"

// request is a plan's options, checked.
type request struct {
	PlanOptions
	kapp       kapp.Options
	filter     *filter.Objects
	diffFilter *filter.Changes
	// now gives nonces, generated names and a new app's label, so that a plan can be made again.
	now time.Time

	// drift leaves hooks out.
	drift bool
	// prunesOnly, if set, limits the prunes of a rollback that nobody reviews.
	prunesOnly sets.Set[resources.Key]
	// description names a rollback in the history.
	description string
}

func newRequest(options PlanOptions) (*request, error) {
	r := &request{PlanOptions: options, now: time.Now()}
	if options.Kapp != nil {
		r.kapp = *options.Kapp
	}
	var filterErr, diffFilterErr error
	r.filter, filterErr = r.kapp.Filter.Compile()
	r.diffFilter, diffFilterErr = filter.ParseChanges(r.kapp.DiffFilter)
	errs := []error{
		filterErr, diffFilterErr, kapp.CheckPaths(options.ForceFields), kapp.CheckPaths(options.YieldFields),
		kapp.CheckChoice(names.UpdateStrategy, r.kapp.DefaultUpdateStrategy),
	}
	if options.MaxDeletes != nil && *options.MaxDeletes < 0 {
		errs = append(errs, errors.New("--max-deletes cannot be negative"))
	}
	return r, errors.Join(errs...)
}

// partial reports whether the plan leaves some of the app alone.
func (r *request) partial() bool { return r.kapp.Patch || r.filter != nil || r.diffFilter != nil }

// lenient returns where the mistakes that kapp lets pass go, or nil if they are errors.
func (r *request) lenient(warn warner) func(error) {
	if r.kapp.Lenient {
		return warn.err
	}
	return nil
}

func (r *request) mode(remembered *record.Record) (diff.Mode, error) {
	ssa := remembered.Mode == string(diff.SSA)
	if r.SSA != nil {
		ssa = *r.SSA
	}
	switch {
	case ssa && r.DiffAgainstLastApplied != nil:
		return "", errors.New("--diff-against-last-applied has no meaning with --ssa, which this app uses: leave it out, or leave that mode with --ssa=false")
	case ssa:
		return diff.SSA, nil
	case r.DiffAgainstLastApplied != nil && !*r.DiffAgainstLastApplied:
		return diff.Rebase, nil
	}
	return diff.LastApplied, nil
}

func (r *request) manager(remembered *record.Record) string {
	return cmp.Or(r.FieldManager, remembered.FieldManager, defaultManager)
}

// scopes are the values of the record's Scoping. kapp's apps have none, and are scoped.
var scopes = map[string]config.Scope{"": config.ScopeSelectors, "templates": config.ScopeTemplates, "none": config.ScopeNone}

// scoping returns how far the app's labels reach. Selectors are immutable, so
// an app that began without them stays so.
func (r *request) scoping(s *state, warn warner) string {
	asked := r.kapp.ScopeLabels
	if s.Record.Stored() || s.Record.Mode != "" {
		if s.Record.Scoping != "" && asked != nil && *asked {
			warn(fmt.Sprintf("app %q was created without label scoping, and stays so", s.Record.Name()))
		}
		if s.Record.Scoping == "" && asked != nil && !*asked {
			return "templates"
		}
		return s.Record.Scoping
	}
	switch {
	case asked != nil && *asked, asked == nil && r.kapp.ScopeByDefault:
		return ""
	case r.kapp.ScopeByDefault:
		return "templates"
	}
	return "none"
}

// yieldsWith returns the paths that a revision or the request yields, but for those that are forced now.
func (r *request) yieldsWith(revision *history.Revision) []string {
	var paths []string
	for _, path := range slices.Concat(revision.YieldFields, r.YieldFields) {
		if !slices.Contains(paths, path) && !slices.Contains(r.ForceFields, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
