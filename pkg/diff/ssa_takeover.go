package diff

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// putsWholeObjects reports whether an entry is from a client-side deploy by deployer or kapp.
func (f *Factory) putsWholeObjects(e fields.Entry) bool {
	return e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == "" &&
		slices.Contains([]string{f.options.FieldManager, f.options.PreviousFieldManager, "kapp"}, e.Manager)
}

// takeOverEarlierManagers makes the fields of the tool that deployed the object before ours, so
// that they cause no conflict and are removed when the manifest drops them. Once we apply the
// object, a new entry of such a tool is somebody's edit, and stays theirs.
func (a *apply) takeOverEarlierManagers(ctx context.Context) {
	adopting := a.change.input.adopting
	takingOver := adopting || slices.ContainsFunc(a.entries.Owning(a.labelPath()), a.putsWholeObjects)
	earlier := func(e fields.Entry) bool {
		switch {
		case e.Subresource != "" || e.Applies(a.options.FieldManager):
			return false
		case e.Manager == a.options.FieldManager || e.Manager == a.options.PreviousFieldManager:
			return true
		case adopting && e.Set.Has(a.labelPath()) && e.Operation == metav1.ManagedFieldsOperationApply:
			return true // another app's field manager
		}
		return takingOver && e.ByDeployTool() && !a.isRestorer(e)
	}
	var edits fields.Entries
	if takingOver && !adopting {
		// Helm's entry is no edit: an import writes only metadata, and leaves that entry for the first deploy to take over.
		edits = a.editsAmong(ctx, a.entries.Where(func(e fields.Entry) bool {
			return earlier(e) && !a.isOurs(e) && !a.putsWholeObjects(e) && e.Manager != "helm"
		}))
	}
	absorbed := a.entries.Where(earlier).Union().Difference(edits.Union())
	a.entries = append(a.entries.Where(func(e fields.Entry) bool { return !earlier(e) }), edits...)
	if manifest.Kind(a.body) == manifest.Secret {
		absorbed = stringDataAsData(absorbed)
	}
	a.takeOwnership(absorbed, func(fields.Entry) bool { return false })
}

// editsAmong cuts other tools' entries down to what they have set since our last put: the fields that are
// neither the last manifest's nor its defaults.
func (a *apply) editsAmong(ctx context.Context, tools fields.Entries) fields.Entries {
	if len(tools) == 0 {
		return nil
	}
	ours := clientSide{a.Factory}.lastResult(ctx, a.change)
	if ours == nil {
		return nil
	}
	live := a.view(a.change.Live)
	for i, entry := range tools {
		tools[i].Set = fields.Select(entry.Set, func(path fieldpath.Path) bool {
			is, found := fields.Get(live.Object, path)
			would, has := fields.Get(ours.Object, path)
			return found && (!has || fields.IsScalar(is) && is != would)
		})
	}
	return tools.Where(func(e fields.Entry) bool { return !e.Set.Empty() })
}

// retryWithoutTakenDefaults previews the apply again without owning the defaults in a map that the
// manifest has empty, such as the partition in `rollingUpdate: {}`. A tool that wrote client-side owns
// those too, and the server would remove the whole map with them, only for the next apply to bring it back.
func (a *apply) retryWithoutTakenDefaults(ctx context.Context, result *resources.Object) (*resources.Object, error) {
	live := a.change.Live
	lost := slices.DeleteFunc(fields.Paths(a.ours().Difference(a.stored.Applied(a.options.FieldManager))), func(path fieldpath.Path) bool {
		content, isMap := fields.Value(a.body.Object, path).(map[string]any)
		return !isMap || len(content) > 0 || fields.Has(result.Object, path) || !fields.Has(live.Object, path)
	})
	if len(lost) == 0 || a.change.Accuracy != "" {
		return result, nil
	}
	defaulted, err := a.dryRunValues(ctx, live, a.body, lost)
	if cluster.IsRefusal(err) {
		return result, nil
	} else if err != nil {
		return nil, err
	}
	defaults := fields.Select(a.ours(), func(path fieldpath.Path) bool {
		return slices.ContainsFunc(lost, func(whole fieldpath.Path) bool {
			return len(whole) < len(path) && fields.Covers(whole, path) && len(fields.ChangedBelow(live.Object, defaulted.Object, whole)) == 0
		})
	})
	if defaults.Empty() {
		return result, nil
	}
	a.entries = slices.Clone(a.entries)
	for i, entry := range a.entries {
		if entry.Applies(a.options.FieldManager) {
			a.entries[i].Set = entry.Set.Difference(defaults)
		}
	}
	return a.preview(ctx)
}

// ownSplitValues takes the parts of a value that we wrote while its CRD declared it atomic. When
// the CRD stops doing so, the server leaves the parts unowned, and would never remove them.
func (a *apply) ownSplitValues(ctx context.Context) error {
	if manifest.BuiltIn(a.body.GroupVersionKind().Group) {
		return nil
	}
	whole := slices.DeleteFunc(fields.Paths(a.ours().Leaves()), func(path fieldpath.Path) bool {
		value, _ := fields.Get(a.body.Object, path)
		return fields.IsScalar(value) || value == nil || fields.IsEmpty(fields.Value(a.change.Live.Object, path))
	})
	if len(whole) == 0 {
		return nil
	}
	schema, err := a.crdSchema(ctx, a.change)
	if err != nil || schema == nil {
		return err
	}
	all, err := schema.Fields(schema.WithoutInvalidFields(a.atOurVersion()))
	if err != nil {
		return nil //nolint:nilerr // an object that does not fit is for the apply to report
	}
	parts := fields.Select(all.Difference(a.entries.Union()), func(part fieldpath.Path) bool {
		return slices.ContainsFunc(whole, func(path fieldpath.Path) bool { return fields.Covers(path, part) && a.mayHaveWritten(ctx, path, part) })
	})
	if parts.Empty() {
		return nil
	}
	a.takeOwnership(parts, func(fields.Entry) bool { return false })
	if a.change.input.upcoming.redefines(manifest.Kind(a.body)) {
		a.change.Accuracy = Unverified
	}
	return nil
}

// mayHaveWritten reports whether an unowned part may be ours. Where the manifest has the value
// empty, only the last manifest tells our part from a default.
func (a *apply) mayHaveWritten(ctx context.Context, whole, part fieldpath.Path) bool {
	if !fields.IsEmpty(fields.Value(a.body.Object, whole)) {
		return true
	}
	previous := a.previous(ctx, a.change)
	return previous != nil && fields.Has(previous.Object, part)
}

// takeOwnership adds fields to our entry, and removes them from the entries that pass a test.
func (a *apply) takeOwnership(set *fieldpath.Set, from func(fields.Entry) bool) {
	a.entries = a.entries.Move(set, from, a.options.FieldManager, a.body.GetAPIVersion())
}

func stringDataAsData(set *fieldpath.Set) *fieldpath.Set {
	paths := fields.Paths(set)
	for _, path := range paths {
		if path[0].Equals(fieldpath.FieldNameElement("stringData")) {
			path[0] = fieldpath.FieldNameElement("data")
		}
	}
	return fieldpath.NewSet(paths...)
}
