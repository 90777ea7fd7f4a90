package diff

import (
	"context"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/pkg/resources"
)

// mode is all that differs between last-applied, rebase and server-side apply.
// Each mode is in a file named for it, and only newMode asks which one is in use.
type mode interface {
	// planUpdate fills in the change to an object that exists.
	planUpdate(ctx context.Context, c *Change) error
	// checkCreate finds the mistakes in a new object before anything is written.
	checkCreate(ctx context.Context, c *Change) error
	// createRequests returns the request that creates an object from a manifest.
	createRequests(ctx context.Context, c *Change, desired *resources.Object) (*write.Requests, error)
	// replacement returns what a replaced object is created from: the manifest,
	// with the live values of the fields that others set.
	replacement(c *Change) (*resources.Object, error)
	// adjust edits a manifest in place as this mode does before sending it.
	adjust(manifest *resources.Object)
	// builtInFieldRules come before those of the Config, annotations and flags.
	builtInFieldRules(manifest *resources.Object) []config.FieldRule

	// digest returns the digest of the object that a change's write has stored.
	digest(ctx context.Context, c *Change, stored *resources.Object) string
	// releaseFields returns the patch that gives up the fields which a write had
	// to set but must not go on owning, or nil.
	releaseFields(ctx context.Context, c *Change, stored *resources.Object) (*write.Ownership, error)

	// needsDryRun reports whether an update cannot be planned while a webhook is down.
	needsDryRun() bool
	// allowsUnknownFields reports whether an unknown field is only a warning.
	allowsUnknownFields() bool
}

func newMode(f *Factory) mode {
	switch f.options.Mode {
	case SSA:
		return newSSAMode(f)
	case Rebase:
		return rebaseMode{clientSide{f}}
	}
	return lastAppliedMode{clientSide{f}}
}
