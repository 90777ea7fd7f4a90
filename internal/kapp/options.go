// Package kapp holds what deployer does for the sake of kapp's users: the
// options that only kapp's command line has, its checks, and its wording.
package kapp

import (
	"time"

	"github.com/deployer/deployer/internal/kapp/filter"
)

// Options are the plan's options that come from kapp's interface. The zero
// value is deployer's own behaviour. Saved plans hold them, so the JSON names are fixed.
type Options struct {
	// PrevApp is the app's former name. If the app does not exist, a deploy renames PrevApp to it and a delete deletes PrevApp.
	PrevApp string `json:"prevApp,omitempty"`
	// RecordLabels go on the app record; an existing value cannot change.
	RecordLabels map[string]string `json:"recordLabels,omitempty"`
	// SuffixedNames is KAPP_FQ_CONFIGMAP_NAMES.
	SuffixedNames bool `json:"suffixedNames,omitempty"`

	// Patch never deletes, and allows empty input.
	Patch      bool         `json:"patch,omitempty"`
	Filter     filter.Flags `json:"filter,omitzero"`
	DiffFilter string       `json:"diffFilter,omitempty"`

	IntoNamespace string            `json:"intoNamespace,omitempty"`
	MapNamespaces map[string]string `json:"mapNamespaces,omitempty"`
	Allow         Allow             `json:"allow,omitzero"`

	// ScopeLabels is --default-label-scoping-rules where it was given. Otherwise a
	// new app is scoped if ScopeByDefault, and an existing one stays as it is.
	ScopeLabels    *bool `json:"scopeLabels,omitempty"`
	ScopeByDefault bool  `json:"scopeByDefault,omitempty"`

	// OverrideOwnership takes objects from any other app.
	OverrideOwnership bool `json:"overrideOwnership,omitempty"`
	// SkipExistingCheck does not look for input objects that lack the app's label.
	SkipExistingCheck bool `json:"skipExistingCheck,omitempty"`
	// SearchAllKinds looks for the app's objects beyond the recorded kinds.
	SearchAllKinds bool `json:"searchAllKinds,omitempty"`
	// KnownNamespacesOnly never lists across the cluster.
	KnownNamespacesOnly      bool `json:"knownNamespacesOnly,omitempty"`
	IgnoreFailingAPIServices bool `json:"ignoreFailingAPIServices,omitempty"`

	DefaultUpdateStrategy string `json:"defaultUpdateStrategy,omitempty"`
	// ApplyIgnored also deletes labelled objects that controllers made; WaitIgnored waits for them to go.
	ApplyIgnored bool `json:"applyIgnored,omitempty"`
	WaitIgnored  bool `json:"waitIgnored,omitempty"`

	// Lenient turns the input mistakes that kapp accepts into warnings.
	Lenient bool `json:"lenient,omitempty"`
	// IgnoreHelm deploys Helm hooks as ordinary objects and ignores resource-policy.
	IgnoreHelm bool `json:"ignoreHelm,omitempty"`
	// Readiness uses exactly kapp's rules for when an object is ready.
	Readiness bool `json:"readiness,omitempty"`
	// Wording words the error of a dry run as kapp words a failed write.
	Wording bool `json:"wording,omitempty"`
	// AwaitOrphans shows a wait for an orphaned object, as for a deleted one. That wait ends at once.
	AwaitOrphans bool `json:"awaitOrphans,omitempty"`
	// FilterChildren applies the filters to the objects that controllers made too.
	FilterChildren bool `json:"filterChildren,omitempty"`
	// ManifestDiffs shows manifests where deployer shows what the server would store.
	ManifestDiffs bool `json:"manifestDiffs,omitempty"`
	// PruneUnversioned deletes the copy of a versioned manifest that another tool has applied under its plain name.
	PruneUnversioned bool `json:"pruneUnversioned,omitempty"`

	// Preflights is --preflight, or nil to leave the choice to the Config.
	Preflights []string `json:"-"`
}

// Allow is the --allow-check family of flags.
type Allow struct {
	Check         bool     `json:"check,omitempty"`
	Namespaces    []string `json:"namespaces,omitempty"`
	AllNamespaces bool     `json:"allNamespaces,omitempty"`
	Cluster       bool     `json:"cluster,omitempty"`
}

// ApplyOptions are the apply's options that come from kapp's interface.
type ApplyOptions struct {
	// Concurrency bounds the writes in flight; 0 leaves it to the client.
	Concurrency int
	// RetryTimeout limits retries for a webhook or an awaited object; 0 means 15 minutes.
	RetryTimeout time.Duration
	// ObjectTimeout limits each object's wait; 0 means no limit.
	ObjectTimeout time.Duration
	// ContinueOnApplyError and ContinueOnWaitError finish unblocked work before failing.
	ContinueOnApplyError, ContinueOnWaitError bool
	// ChangesToKeep bounds the change ConfigMaps; nil means 200.
	ChangesToKeep *int
}
