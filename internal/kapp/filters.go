package kapp

import (
	"errors"
	"time"

	"github.com/deployer/deployer/internal/kapp/filter"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Filters are --filter and --diff-filter, compiled.
type Filters struct {
	objects *filter.Objects
	changes filter.Changes
	now     time.Time
}

// Filters compiles the filters. An object's age is counted up to now.
func (o Options) Filters(now time.Time) (Filters, error) {
	objects, objectsErr := o.Filter.Compile()
	changes, changesErr := filter.ParseChanges(o.DiffFilter)
	return Filters{objects, changes, now}, errors.Join(objectsErr, changesErr)
}

// Any reports whether there is a filter at all.
func (f Filters) Any() bool { return f.objects != nil || f.changes != nil }

// Object reports whether a manifest or a live object passes.
func (f Filters) Object(o *resources.Object) bool { return f.objects.Matches(o, f.now) }

// Change reports whether a change passes. kapp calls an unchanged object's operation "keep".
func (f Filters) Change(change *diff.Change) bool {
	op := string(change.Op)
	if change.Op == diff.Noop && change.Desired != nil && !manifest.HasAnnotation(change.Desired, names.Noop) {
		op = "keep"
	}
	return f.changes.Matches(op, change.Desired, change.Live)
}
