package diff

import (
	"cmp"
	"context"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/pkg/resources"
)

// Options hold for every change of a Factory.
type Options struct {
	// Mode is LastApplied if empty.
	Mode   Mode
	Config *Config
	// FieldManager is "deployer" if empty. PreviousFieldManager is the name that
	// earlier deploys used; its fields are taken over.
	FieldManager, PreviousFieldManager string
	// LabelKey and LabelValue are the label that the manifests carry as members
	// of an app, if any. A live object without it is adopted.
	LabelKey, LabelValue string

	// Force takes every conflicting field that no narrower rule covers.
	Force bool
	// ForceFields and YieldFields are paths such as .spec.replicas.
	ForceFields, YieldFields []string
	// RemoveEdits removes the fields that people have added to live objects, and notes who did.
	// ForceEdits takes the conflicting fields that only people manage. The Config says who is a person.
	RemoveEdits, ForceEdits bool
	// PutsConflict makes it a conflict in the client-side modes to remove or reset a field that only other managers set.
	PutsConflict bool
	// ReplaceImmutable deletes and creates an object that cannot be updated.
	ReplaceImmutable bool
	// UpdateStrategy is for the manifests that have no annotation for it.
	UpdateStrategy Strategy
	// DryRunAll asks the server even where a digest says that an object is unchanged.
	DryRunAll bool
	// Lenient leaves it to the write to find mistakes, and only warns of an
	// unknown field. Server-side apply always refuses one.
	Lenient bool
	// ManifestDiffs shows manifests in last-applied mode, even where the server's result tells more: the
	// last one and the new one, or after drift the live object and the new one.
	ManifestDiffs bool
	// OverrideOwnership lets a create strategy fall back on an object with another app's label.
	OverrideOwnership bool

	// Previous, if set, returns the manifest that was last deployed for an object, or nil.
	Previous func(context.Context, resources.Key) *resources.Object
	// Autoscaling, if set, says whether a HorizontalPodAutoscaler targets a workload, which then keeps its live replicas.
	Autoscaling func(context.Context, resources.Key) (Autoscaling, error)
	// Warn, if set, gets warnings. It may be called concurrently.
	Warn func(string)
}

// Config is the built-in rules followed by those of Config documents. Nil
// stands for the built-in rules alone.
type Config config.Config

// ParseConfig takes the Config documents out of a list of manifests, and returns the rest.
func ParseConfig(manifests []*resources.Object) (*Config, []*resources.Object, error) {
	cfg, rest, err := config.Extract(manifests, func(error) {})
	return (*Config)(cfg), rest, err
}

func (c *Config) rules() *config.Config { return cmp.Or((*config.Config)(c), config.Default()) }

// Input is one object to plan.
type Input struct {
	// Desired has been through [Normalize], and has its namespace and labels.
	// Live is nil if the object does not exist.
	Desired, Live *resources.Object
	// Digest is what [Change.Digest] returned after the last deploy, if known.
	Digest string
	// Predecessor, if set, is shown as the old side of a create: the earlier
	// version of a versioned object.
	Predecessor *resources.Object
	// Recreate asks for a new object even if nothing has changed.
	Recreate bool
	// NameTaken means that another object has the name now, and will be gone by the time of the write.
	NameTaken bool
	// Unreadable means that the user may not read the object, so Live says nothing.
	Unreadable bool

	// adopting means that Live is not the app's yet.
	adopting bool
	// retaking makes it so although Live has the app's label, since Helm has deployed it meanwhile.
	retaking bool
	// autoscalerRules come before all other field rules.
	autoscalerRules []config.FieldRule
	// keptByRebase are the fields that an apply leaves because a user's rebase rule chooses their live value.
	keptByRebase []fieldpath.Path
	// serverMayLag means that a CRD has only just changed. A refusal may then come from
	// the old schema, so it is an error to retry, and proves nothing about the manifest.
	serverMayLag bool
	// upcoming is what the same deploy changes first.
	upcoming upcoming
}
