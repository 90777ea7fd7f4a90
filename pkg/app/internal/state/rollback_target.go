package state

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// RollbackTo describes a rollback in the history.
const RollbackTo = "rollback to %d"

// RollbackTarget returns the default target of a rollback, or 0. get reads one of the revisions whole.
func (s *State) RollbackTarget(revisions []history.Revision, get func(number int) (history.Revision, error)) (to int, _ error) {
	// If the current deploy stored no revision, all of them lie before it.
	if len(revisions) == 0 || s.Record.Stateless {
		return NewestSuccess(revisions), nil
	}
	current, earlier := revisions[len(revisions)-1], revisions[:len(revisions)-1]
	// Repeating a rollback that did not end must go to the same revision, not back to the one that it was leaving.
	if to = restoredBy(current); to != 0 && (!Succeeded(current) || s.KilledAtEnd) {
		return to, nil
	}
	if !Succeeded(current) {
		return NewestSuccess(earlier), nil
	}
	first, err := firstAlike(revisions, get)
	if to = NewestSuccess(revisions[:first]); to == 0 {
		to = NewestSuccess(earlier)
	}
	return to, err
}

// restoredBy returns the revision that a rollback went to, and 0 for any other deploy.
func restoredBy(revision history.Revision) (to int) {
	_, _ = fmt.Sscanf(revision.Description, RollbackTo, &to)
	return to
}

// NewestSuccess returns the number of the newest revision that succeeded, or 0.
func NewestSuccess(revisions []history.Revision) int {
	for _, revision := range slices.Backward(revisions) {
		if Succeeded(revision) {
			return revision.Number
		}
	}
	return 0
}

// firstAlike returns the index from which all revisions have the newest one's manifests and values. A deploy that
// undoes drift, or prunes what was in use before, stores the same again, and going back to that would change nothing.
func firstAlike(revisions []history.Revision, get func(int) (history.Revision, error)) (first int, _ error) {
	var newest history.Revision
	first = len(revisions) - 1
	for i, listed := range slices.Backward(revisions) {
		revision, err := get(listed.Number)
		if errors.Is(err, history.ErrDamaged) {
			break
		} else if err != nil {
			return first, err
		}
		if i == len(revisions)-1 {
			newest = revision
		} else if !alike(newest, revision) {
			break
		}
		first = i
	}
	return first, nil
}

func alike(a, b history.Revision) bool {
	releaseA, errA := DecodeRelease(a.Release)
	releaseB, errB := DecodeRelease(b.Release)
	return errA == nil && errB == nil && releaseA.SameInput(releaseB) &&
		slices.EqualFunc(a.Objects, b.Objects, func(x, y *resources.Object) bool { return reflect.DeepEqual(x.Object, y.Object) })
}
