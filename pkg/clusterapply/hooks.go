package clusterapply

import (
	"context"
	"errors"
	"slices"
)

// cleanUpHooks follows the delete policies after a hook has failed or timed out. As in
// Helm, none acts if the hook could not be written, or if the apply was interrupted.
func (r *run) cleanUpHooks(ctx context.Context) (err error) {
	failed := r.failedHook()
	if failed < 0 || ctx.Err() != nil {
		return nil
	}
	if last := r.progress[failed]; last.Step.DeleteOnFailure && last.Object != nil {
		// The event comes before the delete, so that OnEvent can still read the hook's pods and logs.
		if last.Type != Failed && r.OnEvent != nil {
			r.OnEvent(Event{Type: Failed, Step: last.Step, Object: last.Object, Err: context.Cause(r.writes)})
		}
		_, err = r.client.Delete(ctx, last.Object)
		err = deleteError(last.Object, err)
	}
	for i, step := range r.steps {
		if step.Removes == nil || r.progress[i].Type != "" || !r.succeeded(step.Removes) {
			continue
		}
		if deleteErr := (&worker{run: r, step: step}).delete(ctx); deleteErr != nil {
			err = errors.Join(err, deleteErr)
		} else {
			r.progress[i].Type = Done
		}
	}
	return err
}

// failedHook returns the position of the hook that was written and did not succeed, or -1.
func (r *run) failedHook() int {
	for i, step := range r.steps {
		if step.Hook && step.Wait == Reconcile && r.applied[i] && r.progress[i].Type != Done {
			return i
		}
	}
	return -1
}

func (r *run) succeeded(step *Step) bool {
	i := slices.Index(r.steps, step)
	return i >= 0 && r.progress[i].Type == Done
}
