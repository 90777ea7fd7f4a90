package app

import (
	"fmt"
	"io"
	"time"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Input is the manifests to deploy, with any Config documents.
type Input struct {
	// Paths are files, folders, HTTP(S) URLs, or "-" for Stdin. They are read
	// while the first requests to the cluster are under way.
	Paths []string
	Stdin io.Reader
	// Objects are deployed along with them, and are not changed.
	Objects []*resources.Object
	// Source, if set, renders more: a *chart.Source, a kustomize.Source, or one of the program's own.
	Source source.Source
}

// PlanOptions steer a plan. The zero value is the safe default. A saved plan
// holds them, so the JSON names are fixed.
type PlanOptions struct {
	// SSA chooses server-side apply, or with false last-applied mode. Nil keeps the app's mode, and starts a new app in SSA mode.
	SSA *bool `json:"ssa,omitempty"`
	// PreferSSA chooses SSA mode for an app without a record even where kapp's options, or the app's objects, would not.
	PreferSSA bool `json:"preferSSA,omitempty"`
	// DiffAgainstLastApplied set to false chooses rebase mode. It cannot be set in SSA mode.
	DiffAgainstLastApplied *bool `json:"diffAgainstLastApplied,omitempty"`
	// FieldManager is the name under which fields are owned. Empty keeps the
	// app's, which starts as "deployer".
	FieldManager string `json:"fieldManager,omitempty"`

	// Force takes every conflicting field that no narrower rule covers.
	Force bool `json:"force,omitempty"`
	// ForceFields and YieldFields are paths such as .spec.replicas.
	ForceFields []string `json:"forceFields,omitempty"`
	YieldFields []string `json:"yieldFields,omitempty"`

	// ReleaseName is the name that a chart sees. Empty keeps the app's, which starts as the app's name.
	ReleaseName string `json:"releaseName,omitempty"`
	// CreateNamespace creates the app's namespace if it is missing. It does not become the app's.
	CreateNamespace bool `json:"createNamespace,omitempty"`
	// RevertEdits removes the fields that people have added by hand, and takes back those that they have changed.
	RevertEdits bool `json:"revertEdits,omitempty"`

	// Adopt takes over objects that exist and belong to no app.
	Adopt bool `json:"adopt,omitempty"`
	// AdoptFrom names the apps whose objects may be taken over.
	AdoptFrom []string `json:"adoptFrom,omitempty"`
	// ReplaceImmutable deletes and creates an object that cannot be updated.
	ReplaceImmutable bool `json:"replaceImmutable,omitempty"`
	// AllowDataLoss lets a Namespace, CRD or volume be deleted with all that it holds.
	AllowDataLoss bool `json:"allowDataLoss,omitempty"`
	// AllowSecretChanges lets a Secret's values change in the deploy that takes it over.
	AllowSecretChanges bool `json:"allowSecretChanges,omitempty"`
	// AllowEmpty lets input without objects prune the whole app.
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// IgnoreForecast lets a plan be applied although its forecast is certain that pods will not start.
	IgnoreForecast bool `json:"ignoreForecast,omitempty"`
	// MaxDeletes refuses a deploy that prunes more objects. Nil means no limit.
	MaxDeletes *int `json:"maxDeletes,omitempty"`

	// After are plans for the same cluster that are applied first. The plan may use their CRDs,
	// Namespaces and webhooks. Apply then checks it again, and goes on only if it does no more.
	After []*Plan `json:"-"`
	// Project marks the app as deployed by a project, and refuses an app of another. Its forecast is left to [Forecast].
	Project *Membership `json:"project,omitempty"`

	// RenamedFrom is the app's former NAMESPACE/NAME. If the app does not exist, that one's record and history become its own.
	RenamedFrom string `json:"renamedFrom,omitempty"`

	// AsPrune makes PlanDelete need the same consents as a prune, for an app that has left a set of apps.
	AsPrune bool `json:"asPrune,omitempty"`
	// Orphan makes PlanDelete forget the app and leave its objects running.
	Orphan bool `json:"-"`
	// NoHooks runs none of Helm's hooks.
	NoHooks bool `json:"noHooks,omitempty"`
	// NoWait goes on as soon as each change is written.
	NoWait bool `json:"noWait,omitempty"`
	// DryRunAll parses and renders the whole input, and asks the server about every object, even where a digest says that it is unchanged.
	DryRunAll bool `json:"dryRunAll,omitempty"`
	// ShowSecrets leaves secret values unmasked in diffs and conflicts.
	ShowSecrets bool `json:"-"`

	// Kapp is for deployer's own command line; other programs leave it nil.
	Kapp *kapp.Options `json:"kapp,omitempty"`
}

// ApplyOptions steer an apply. The zero value is the default.
type ApplyOptions struct {
	// OnEvent hears of each step's progress.
	OnEvent func(clusterapply.Event)
	// WaitTimeout ends an apply in which no step has finished for that long; 0 means 15 minutes.
	WaitTimeout time.Duration
	// LockTimeout is how long to wait for another deploy of the app; 0 fails at once.
	LockTimeout time.Duration
	// OnReplan is asked to approve the plan that replaces the given one when
	// another deploy of the app came in between. If it is nil, or the plan was
	// a saved one, Apply goes on only if the changes are still the same.
	OnReplan func(*Plan) error
	// Abort, if it delivers an error, fails the apply as a timeout does. Unlike
	// the end of the context, that leaves room for RollbackOnFailure.
	Abort <-chan error
	// Message is stored with the revision.
	Message string
	// Run and User are stored with it too: the id of the project's run, and who deploys. Package appset
	// sets them. Without a User, the API server is asked.
	Run, User string
	// HistoryMax is how many revisions to keep; nil means 10.
	HistoryMax *int
	// RollbackOnFailure deploys the last successful revision after a failure.
	// Apply still returns the failure.
	RollbackOnFailure bool
	// OnRollback hears of that rollback's plan, before its events begin.
	OnRollback func(*Plan)

	// Kapp is for deployer's own command line; other programs leave it nil.
	Kapp *kapp.ApplyOptions
}

// Check returns the error with which Apply would reject the options.
func (o ApplyOptions) Check() error {
	switch {
	case o.HistoryMax != nil && *o.HistoryMax < 0:
		return fmt.Errorf("%s cannot be negative", option.HistoryMax)
	case len(o.Message) > maxMessage:
		return fmt.Errorf("%s has %d bytes, and the limit is %d", option.Message, len(o.Message), maxMessage)
	}
	return nil
}
