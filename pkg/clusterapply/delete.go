package clusterapply

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// delete deletes or orphans the step's object, if it still is the one that was approved.
func (w *worker) delete(ctx context.Context) error {
	planned := w.step.Live
	if w.step.Prune && w.Spare != nil {
		if spared, err := w.Spare(ctx, planned); spared || err != nil {
			w.gone = spared
			return err
		}
	}
	// A hook's object did not exist when the plan was made.
	if !w.step.Hook {
		if err := w.remove(ctx, planned, true); !cluster.IsStale(err) {
			return err
		}
	}
	// While the prompt was open, another app may have adopted it.
	current, err := w.client.GetAtAnyVersion(ctx, cluster.RefTo(planned))
	switch {
	case err != nil:
		return err
	case current == nil, !w.step.Hook && current.GetUID() != planned.GetUID(), !w.Selector.Matches(labels.Set(current.GetLabels())):
		w.gone = true
		return nil
	case manifest.Protected(current) && w.step.Strategy != diff.Orphan:
		return errors.New("it is now annotated " + names.Protect)
	}
	w.object = current
	return w.remove(ctx, current, false)
}

// remove deletes or orphans an object. If pinned, it fails with a conflict when the object has
// changed since it was read.
func (w *worker) remove(ctx context.Context, o *resources.Object, pinned bool) (err error) {
	switch {
	case w.step.Strategy == diff.Orphan:
		return w.orphan(ctx, o, pinned)
	case pinned:
		w.gone, err = w.client.DeleteUnchanged(ctx, o)
	default:
		w.gone, err = w.client.Delete(ctx, o)
	}
	return deleteError(o, err)
}

func deleteError(o *resources.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("Deleting resource %s: %w", o, cluster.Says(err))
}

// orphan takes the app's labels off an object.
func (w *worker) orphan(ctx context.Context, o *resources.Object, pinned bool) error {
	edits := map[string]any{names.OrphanedLabel: ""}
	requirements, _ := w.Selector.Requirements()
	for _, requirement := range requirements {
		edits[requirement.Key()] = nil
	}
	metadata := map[string]any{"uid": o.GetUID(), "labels": edits}
	if pinned {
		metadata["resourceVersion"] = o.GetResourceVersion()
	}
	if manifest.HasAnnotation(o, names.StateOf) {
		metadata["annotations"] = map[string]any{names.StateOf: nil}
	}
	w.gone = true
	if _, err := w.client.Merge(ctx, cluster.RefTo(o), map[string]any{"metadata": metadata}, cluster.Write{Manager: w.FieldManager}); err != nil && !cluster.IsGone(err) {
		return fmt.Errorf("Patching resource %s: %w", o, cluster.Says(err))
	}
	return nil
}

// deleteReplaced deletes the object that a change replaces.
func (w *worker) deleteReplaced(ctx context.Context, change *diff.Change) (gone bool, err error) {
	if change.Requests().OrphanDependents {
		return w.client.DeleteWithoutDependents(ctx, change.Live)
	}
	if err := w.keepBindingInForce(ctx, change.Live); err != nil {
		return false, err
	}
	return w.client.Delete(ctx, change.Live)
}
