package diff

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// preview returns what the apply would store if every conflict were forced,
// and notes the conflicts on the change.
func (a *apply) preview(ctx context.Context) (*resources.Object, error) {
	a.change.Conflicts = nil
	result, err := a.try(ctx, false)
	if !cluster.IsFieldConflict(err) {
		return result, err
	}
	for _, cause := range cluster.Status(err).Details.Causes {
		if err := a.noteConflict(ctx, cause.Field); err != nil {
			return nil, err
		}
	}
	// The server lists them in no fixed order.
	slices.SortFunc(a.change.Conflicts, func(x, y Conflict) int { return strings.Compare(x.Field, y.Field) })
	return a.try(ctx, true)
}

// try dry-runs the apply where the server can judge it. Where it cannot, or managedFields must be
// patched first, it merges locally.
func (a *apply) try(ctx context.Context, force bool) (*resources.Object, error) {
	c := a.change
	if c.input.upcoming.lacksKindOrName(c.Desired) {
		c.Accuracy = Unverified
	}
	if c.Accuracy == "" && !a.edited() {
		result, err := a.client.Apply(ctx, a.body, cluster.Write{Manager: a.options.FieldManager, DryRun: true, Force: force})
		if !a.markInconclusive(c, err) {
			return result, err
		}
	}
	merged, err := a.merge(ctx, force)
	if err != nil {
		return nil, err
	}
	if c.Accuracy == "" {
		// A dry run cannot see the patch that would come before it, so the server is only asked
		// to add its defaults and admission to our own merge.
		result, err := a.dryRunValues(ctx, c.Live, merged, fields.Changed(content(c.Live), content(merged)))
		if !a.markInconclusive(c, err) {
			return result, err
		}
	}
	// The merge drops the defaults inside atomic values and taken-over entries; the server would add them again.
	return a.withLikelyDefaults(ctx, c, merged), nil
}

func (a *apply) merge(ctx context.Context, force bool) (*resources.Object, error) {
	schema, err := a.schema(ctx, a.change)
	if err != nil {
		return nil, err
	}
	live := a.atOurVersion().Clone()
	for _, path := range a.remove {
		fields.Remove(live.Object, path)
	}
	return schema.Apply(live, a.entries, a.body, a.options.FieldManager, force)
}

// content returns an object without its status and managedFields.
func content(o *resources.Object) map[string]any {
	o = manifest.Shallow(o)
	o.SetManagedFields(nil)
	delete(o.Object, "status")
	return o.Object
}

// noteConflict adds a conflict that the server has named. The server does not escape dots in keys,
// so its text cannot be parsed; the path is found by comparing it with those in managedFields.
func (a *apply) noteConflict(ctx context.Context, field string) error {
	if slices.ContainsFunc(a.change.Conflicts, func(c Conflict) bool { return c.Field == field }) {
		return nil
	}
	for _, path := range fields.Paths(a.others().Union()) {
		if path.String() == field {
			managers := a.others().Owning(path).Managers()
			a.change.addConflict(Conflict{Managers: managers, Forced: a.mayTake(ctx, path, managers)}, path, a.body)
			return nil
		}
	}
	current, err := a.client.Get(ctx, cluster.RefTo(a.change.Live))
	if err != nil {
		return err
	}
	if current == nil || current.GetResourceVersion() != a.change.Live.GetResourceVersion() {
		return errObjectChanged
	}
	// The owner wrote at a version in which the field has another name.
	a.change.Conflicts = append(a.change.Conflicts, Conflict{Field: field, Managers: a.others().Managers(), Forced: a.options.Force})
	return nil
}

// mayTake reports whether the policies allow a conflicting field to be taken.
// In an atomic value, each part that would change is judged by itself.
func (a *apply) mayTake(ctx context.Context, path fieldpath.Path, managers []string) bool {
	forced := func(path fieldpath.Path) bool {
		policy := a.rules.at(path, managers).policy
		return policy == force || policy == "" && (a.options.Force || a.options.ForceEdits && a.arePeople(managers))
	}
	inner := a.rules.inside(path)
	if len(inner) == 0 {
		return forced(path)
	}
	// The other manager owns the whole value only because it wrote the part that we yield.
	// The parts that still have our last values may therefore be changed.
	shared := slices.ContainsFunc(inner, func(r rule) bool { return r.policy.keepsLive() && r.holdsFor(managers) })
	live := a.change.Live.Object
	for _, part := range fields.ChangedBelow(live, a.body.Object, path) {
		part = fields.Keyed(live, part, a.entries.Union())
		if !forced(part) && (!shared || a.rules.at(part, managers).policy == fail || !a.lastWrote(ctx, part)) {
			return false
		}
	}
	return true
}
