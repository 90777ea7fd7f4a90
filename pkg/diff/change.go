// Package diff works out what a deploy would do to each object.
//
// A [Factory] makes a [Change] from a manifest and its live object, in one of
// three modes: last-applied, rebase or server-side apply. It only reads and
// dry-runs; package clusterapply carries the changes out.
package diff

import (
	"cmp"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// Mode says what a diff compares and how a change is written.
type Mode string

// The modes.
const (
	LastApplied Mode = "last-applied"
	Rebase      Mode = "rebase"
	SSA         Mode = "ssa"
)

// Op is what happens to an object.
type Op string

// The operations. Exists waits for someone else to create the object.
const (
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
	Exists Op = "exists"
	Noop   Op = "noop"
)

// Strategy is the value of the create, update or delete strategy annotation.
type Strategy string

// The strategies. The empty one is a plain create, update or delete.
const (
	FallbackOnUpdate       Strategy = "fallback-on-update"
	FallbackOnUpdateOrNoop Strategy = "fallback-on-update-or-noop"
	FallbackOnReplace      Strategy = "fallback-on-replace"
	AlwaysReplace          Strategy = "always-replace"
	Skip                   Strategy = "skip"
	Orphan                 Strategy = "orphan"
)

// Accuracy says how far a change's diff can be trusted. It is empty for an exact one.
type Accuracy string

const (
	// Unverified means that the server cannot judge the object until an earlier
	// change of the same deploy is made, so the diff comes from a local merge.
	Unverified Accuracy = "unverified"
	// Approximate means that the user may not dry-run the change.
	Approximate Accuracy = "approximate"
)

// Change is what a deploy does to one object.
type Change struct {
	Op       Op
	Strategy Strategy
	// Desired is the manifest as prepared for the cluster; nil for a delete.
	// Live is nil where the object does not exist. Neither is masked.
	Desired, Live *resources.Object
	// Before and After are the sides of the diff, and Sent is what the write
	// would send. Each is nil where there is no such thing, and all three are
	// nil for an unchanged object. In a plan their secret values are masked.
	Before, After, Sent *resources.Object
	// OwnershipOnly marks an update that changes who manages a field, but no value.
	OwnershipOnly bool
	// Replace marks an update that deletes the object and creates it again.
	Replace  bool
	Accuracy Accuracy
	// Conflicts are the fields that the change would take from other managers.
	Conflicts []Conflict
	// Immutable is set where the server refuses the update but would accept a new object.
	Immutable *Immutable
	// Notes tell of what the diff alone does not show.
	Notes []string

	// factory is nil for a change that was not made from a manifest.
	factory *Factory
	input   Input
	write   *write.Requests
	// digest is set where the live object is known to match the manifest.
	digest string
	// effects holds a digest of the old value at each changed path. Replan uses
	// it to tell whether a change is still the one that was approved.
	effects map[string]any
	// omitsExclusiveField means that the body depends on another manager's
	// field, which no digest covers.
	omitsExclusiveField bool
	// inconclusive is the failure of the dry run, where that says nothing against the change.
	inconclusive error
	// conflictPaths holds the path of each conflict's field, where it is known.
	conflictPaths map[string]fieldpath.Path
}

// Requests returns what package clusterapply sends for a create or an update.
// It is nil if nothing is sent; other programs have no further use for it.
func (c *Change) Requests() *write.Requests { return c.write }

// Object returns the manifest, or the live object where there is none.
func (c *Change) Object() *resources.Object { return cmp.Or(c.Desired, c.Live) }

// ChangesContent reports whether the change creates or deletes an object or changes a value.
func (c *Change) ChangesContent() bool {
	return c.Op == Create || c.Op == Delete || c.Op == Update && !c.OwnershipOnly && c.Strategy != Skip
}

// Conflict is a field that another manager owns and the manifest would change.
type Conflict struct {
	// Field is written as the field flags and annotations take it.
	Field    string
	Managers []string
	// Theirs and Ours are nil where that side has no value.
	Theirs, Ours any
	// Forced means that a policy lets the deploy take the field.
	Forced bool
}

// addConflict completes a conflict with the field at a path, its live value and its value in ours.
func (c *Change) addConflict(conflict Conflict, path fieldpath.Path, ours *resources.Object) {
	conflict.Field = path.String()
	conflict.Theirs, _ = fields.Get(c.Live.Object, path)
	conflict.Ours, _ = fields.Get(ours.Object, path)
	c.Conflicts = append(c.Conflicts, conflict)
	if c.conflictPaths == nil {
		c.conflictPaths = map[string]fieldpath.Path{}
	}
	c.conflictPaths[conflict.Field] = path
}

// Immutable describes an update that only a replacement can make.
type Immutable struct {
	Fields []string
	// Reason is the server's refusal. A freeze on updates looks just like
	// immutability, so it must be shown.
	Reason string
}
