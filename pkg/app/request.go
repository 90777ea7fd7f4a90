package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/metadata"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// request is a plan's options, checked. It does not change once planning has begun.
type request struct {
	PlanOptions
	extras
	// now gives nonces, generated names and a new app's label, so that a plan can be made again.
	now time.Time

	// exact forbids any change to what was reviewed, even with a new approval.
	exact bool
	// drift leaves hooks out.
	drift bool
	// noForecast is for a plan that nobody reviews, and that a forecast must not stop.
	noForecast bool
	// action chooses the hooks. It is empty for a deploy, which is an install or an upgrade.
	action hooks.Action
	// showsEdits makes the fields that people have added count as drift.
	showsEdits bool
	// commit and storedAt are those of stored manifests.
	commit   history.Commit
	storedAt time.Time
	// prunesOnly, if set, limits the prunes of a rollback that nobody reviews.
	prunesOnly sets.Set[resources.Key]
	// keptInUse, if set, is what a reviewed plan found in use. The plan is made again with the same prunes, whatever has ended since.
	keptInUse *[]resources.Key
	// description names a rollback in the history.
	description string
	// restored are the settings of a removed app that the plan brings back.
	restored *record.Settings
	// handedOver are the app's objects that another app takes. They are left as they are.
	handedOver []resources.Key
}

func negativeMaxDeletes() error { return fmt.Errorf("%s cannot be negative", option.MaxDeletes) }

// extras are the options that PlanOptions has no field of its own for. kapp.go fills them in.
type extras struct {
	// formerName is an app that is renamed to this one, if this one does not exist.
	formerName   string
	recordLabels map[string]string
	// suffixRecordName keeps the app's plain name free for an ordinary ConfigMap.
	suffixRecordName bool

	// noPrune turns pruning off.
	noPrune bool
	// filtered means that selects or selectsChange leaves something out.
	filtered      bool
	selects       func(*resources.Object) bool
	selectsChange func(*diff.Change) bool
	// mapNamespace returns where an object goes, given the namespace in its manifest and the app's.
	mapNamespace func(written, fallback string) (string, error)

	// scopeLabels, if set, says whether the app's label goes into selectors. Otherwise
	// an existing app stays as it is, and a new one follows scopeLabelsByDefault.
	scopeLabels          *bool
	scopeLabelsByDefault bool
	updateStrategy       diff.Strategy
	// startsClientSide makes a new app start in last-applied mode, unless PreferSSA is set.
	startsClientSide bool

	// overrideOwnership takes objects from any other app.
	overrideOwnership bool
	// skipLookup does not look for the manifests' objects outside the app.
	skipLookup bool
	// listAllKinds looks for the app's objects beyond the recorded kinds, and
	// listKnownNamespaces only in the recorded namespaces.
	listAllKinds, listKnownNamespaces bool
	// deleteChildren also deletes the objects that controllers made with copies
	// of the app's label. awaitChildren waits until the cluster has deleted them.
	deleteChildren, awaitChildren bool
	// awaitOrphans lists a wait for an orphaned object, although it ends at once.
	awaitOrphans bool
	// filterChildren does not wait for the children that a filter leaves out, and then keeps the app.
	filterChildren bool
	// manifestDiffs is diff.Options.ManifestDiffs.
	manifestDiffs bool
	// pruneUnversioned deletes what another tool has made of a versioned manifest.
	pruneUnversioned bool

	// lenient follows kapp where it is laxer: harmless mistakes in the input are only warned
	// of, fewer creates are dry-run, and the checks on taking over an object are fewer.
	lenient bool
	// ignoreHelm treats hooks as ordinary objects, and ignores helm.sh/resource-policy.
	ignoreHelm                               bool
	basicReadiness, ignoreFailingAPIServices bool
}

func newRequest(options PlanOptions, now time.Time) (*request, error) {
	r := &request{PlanOptions: options, now: now}
	return r, r.check()
}

// check validates the options and fills in the extras.
func (r *request) check() error {
	errs := []error{r.setExtras(), metadata.CheckPaths(r.ForceFields), metadata.CheckPaths(r.YieldFields)}
	if r.MaxDeletes != nil && *r.MaxDeletes < 0 {
		errs = append(errs, negativeMaxDeletes())
	}
	if r.ReleaseName != "" && len(validation.IsDNS1123Subdomain(r.ReleaseName)) > 0 {
		errs = append(errs, fmt.Errorf("%s: %q cannot be the name of a chart's release", option.ReleaseName, r.ReleaseName))
	}
	return errors.Join(errs...)
}

// rollsBack reports whether the plan is that of a rollback.
func (r *request) rollsBack() bool { return r.action == hooks.Rollback }

// partial reports whether the plan leaves some of the app alone.
func (r *request) partial() bool { return r.noPrune || r.filtered }

// hook returns nil for an ordinary object.
func (r *request) hook(o *resources.Object) (*hooks.Hook, error) {
	if r.ignoreHelm {
		return nil, nil
	}
	return hooks.ParseHook(o)
}

func (r *request) isHook(o *resources.Object) bool {
	hook, _ := r.hook(o)
	return hook != nil
}

// tolerate returns where the input's harmless mistakes go, or nil if they are errors.
func (r *request) tolerate(warn warner) func(error) {
	if r.lenient {
		return warn.err
	}
	return nil
}

func (r *request) manager(remembered *record.Record) string {
	return cmp.Or(r.FieldManager, remembered.FieldManager, names.DefaultManager)
}

// scopes are the values of the record's Scoping. An app that kapp made has none, and has its label
// in selectors.
var scopes = map[string]config.Scope{"": config.ScopeSelectors, "templates": config.ScopeTemplates, "none": config.ScopeNone}

// scoping returns whether the app's label goes into selectors, only into pod templates, or into
// neither. Selectors are immutable, so an app that began without the label there stays so.
func (r *request) scoping(s *state.State, warn warner) string {
	asked := r.scopeLabels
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
	case asked != nil && *asked, asked == nil && r.scopeLabelsByDefault:
		return ""
	case r.scopeLabelsByDefault:
		return "templates"
	}
	return "none"
}

// yieldsWith returns the paths that a revision or the request yields, but for those that are forced now.
func (r *request) yieldsWith(revision *history.Revision) []string {
	return slices.DeleteFunc(union(nil, slices.Concat(revision.YieldFields, r.YieldFields)), func(path string) bool { return slices.Contains(r.ForceFields, path) })
}

var lastPlanTime struct {
	sync.Mutex
	nanoseconds int64
}

// planTime returns the time, but never the same one twice. A new app's label is made
// from it, and the clock may not tick between the plans of apps that start together.
func planTime() time.Time {
	lastPlanTime.Lock()
	defer lastPlanTime.Unlock()
	lastPlanTime.nanoseconds = max(time.Now().UnixNano(), lastPlanTime.nanoseconds+1)
	return time.Unix(0, lastPlanTime.nanoseconds)
}
