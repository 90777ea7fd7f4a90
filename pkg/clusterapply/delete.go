package clusterapply

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// delete deletes or orphans the step's object, if it still is the one that was approved.
func (w *worker) delete(ctx context.Context) (err error) {
	planned := w.step.Live
	if w.step.Strategy == diff.Orphan {
		return w.orphan(ctx, planned)
	}
	// A hook's object did not exist when the plan was made.
	if !w.step.Hook {
		if w.gone, err = w.Client.DeleteUnchanged(ctx, planned); !cluster.IsStale(err) {
			return deleteError(planned, err)
		}
	}
	// While the prompt was open, another app may have adopted it.
	current, err := w.Client.Get(ctx, cluster.RefTo(planned))
	switch {
	case err != nil:
		return err
	case current == nil, !w.step.Hook && current.GetUID() != planned.GetUID(), !w.Selector.Matches(labels.Set(current.GetLabels())):
		w.gone = true
		return nil
	case manifest.Protected(current):
		return errors.New("it is now annotated " + names.Protect)
	}
	w.object = current
	w.gone, err = w.Client.Delete(ctx, current)
	return deleteError(current, err)
}

func deleteError(o *resources.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("Deleting resource %s: %w", o, cluster.Says(err))
}

// orphan takes the app's labels off an object.
func (w *worker) orphan(ctx context.Context, o *resources.Object) error {
	edits := map[string]any{names.OrphanedLabel: ""}
	requirements, _ := w.Selector.Requirements()
	for _, requirement := range requirements {
		edits[requirement.Key()] = nil
	}
	metadata := map[string]any{"uid": o.GetUID(), "labels": edits}
	if manifest.HasAnnotation(o, names.StateOf) {
		metadata["annotations"] = map[string]any{names.StateOf: nil}
	}
	w.gone = true
	if _, err := w.Client.Merge(ctx, cluster.RefTo(o), map[string]any{"metadata": metadata}, cluster.Write{Manager: w.Manager}); err != nil && !cluster.IsGone(err) {
		return fmt.Errorf("Patching resource %s: %w", o, cluster.Says(err))
	}
	return nil
}
