package planning

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/diff"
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
	slices.SortFunc(a.change.Conflicts, func(x, y diff.Conflict) int { return strings.Compare(x.Field, y.Field) })
	return a.try(ctx, true)
}

// try asks the server where it can judge, and merges locally where it cannot.
func (a *apply) try(ctx context.Context, force bool) (*resources.Object, error) {
	c := a.change
	if c.input.Upcoming.LacksPlace(c.Desired) {
		c.Accuracy = diff.Unverified
	}
	if c.Accuracy == "" && !a.edited() {
		result, err := a.client.Apply(ctx, a.body, cluster.Write{Manager: a.settings.Manager, DryRun: true, Force: force})
		if !a.excuse(c, err) {
			return result, err
		}
	}
	merged, err := a.merge(ctx, force)
	if err != nil {
		return nil, err
	}
	if c.Accuracy == "" {
		// Dry runs do not chain, so the server only adds its defaults and admission to our merge.
		result, err := a.dryRunValues(ctx, c.Live, merged, fields.Changed(content(c.Live), content(merged)))
		if !a.excuse(c, err) {
			return result, err
		}
	}
	// The merge drops the defaults in atomic values and absorbed entries, which the server would put back.
	return a.guess(ctx, c, merged), nil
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
	return schema.Apply(live, a.entries, a.body, a.settings.Manager, force)
}

// content returns an object without its status and managedFields.
func content(o *resources.Object) map[string]any {
	o = manifest.Shallow(o)
	o.SetManagedFields(nil)
	delete(o.Object, "status")
	return o.Object
}

// dryRunValues asks what the server makes of the live object with target's
// values at some paths. As a patch it needs no more permission than an apply.
func (f *Factory) dryRunValues(ctx context.Context, live, target *resources.Object, paths []fieldpath.Path) (*resources.Object, error) {
	patch := []cluster.Operation{}
	for _, path := range paths {
		operation := cluster.Operation{Op: "remove", Path: fields.Pointer(live.Object, path)}
		if operation.Value, _ = fields.Get(target.Object, path); operation.Value != nil {
			operation.Op = "add"
			if fields.Has(live.Object, path) {
				operation.Op = "replace"
			}
		}
		patch = append(patch, operation)
	}
	patch = append(patch, cluster.Operation{Op: "replace", Path: "/metadata/resourceVersion", Value: live.GetResourceVersion()})
	result, err := f.client.Patch(ctx, target, patch, cluster.Write{Manager: f.settings.Manager, DryRun: true})
	if cluster.IsGone(err) {
		return nil, errMoved
	}
	return result, err
}

// noteConflict adds the conflict that the server names. Its text cannot be
// parsed, since dots in keys are not escaped, so the path comes from the entries.
func (a *apply) noteConflict(ctx context.Context, field string) error {
	if slices.ContainsFunc(a.change.Conflicts, func(c diff.Conflict) bool { return c.Field == field }) {
		return nil
	}
	for _, path := range fields.Paths(a.others().Union()) {
		if path.String() == field {
			a.addConflict(ctx, path, a.others().Owning(path).Managers())
			return nil
		}
	}
	current, err := a.client.Get(ctx, cluster.RefTo(a.change.Live))
	if err != nil {
		return err
	}
	if current == nil || current.GetResourceVersion() != a.change.Live.GetResourceVersion() {
		return errMoved
	}
	// The owner wrote at a version in which the field has another name.
	a.change.Conflicts = append(a.change.Conflicts, diff.Conflict{Field: field, Managers: a.others().Managers(), Forced: a.settings.Force})
	return nil
}

func (a *apply) addConflict(ctx context.Context, path fieldpath.Path, managers []string) {
	conflict := diff.Conflict{Field: path.String(), Managers: managers, Forced: a.mayTake(ctx, path, managers)}
	conflict.Theirs, _ = fields.Get(a.change.Live.Object, path)
	conflict.Ours, _ = fields.Get(a.body.Object, path)
	a.change.Conflicts = append(a.change.Conflicts, conflict)
	if a.change.conflictPaths == nil {
		a.change.conflictPaths = map[string]fieldpath.Path{}
	}
	a.change.conflictPaths[conflict.Field] = path
}

// mayTake reports whether the policies allow a conflicting field to be taken.
// In an atomic value, each part that would change is judged by itself.
func (a *apply) mayTake(ctx context.Context, path fieldpath.Path, managers []string) bool {
	forced := func(path fieldpath.Path) bool {
		policy := a.rules.at(path, managers).policy
		return policy == force || policy == "" && a.settings.Force
	}
	inner := a.rules.inside(path)
	if len(inner) == 0 {
		return forced(path)
	}
	// Where we yield a part, its owner has no stake in the parts that still are as we wrote them.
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
