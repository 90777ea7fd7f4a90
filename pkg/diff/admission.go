package diff

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// RefusedBy reports whether the change's dry run failed because of a webhook configuration
// or an admission policy, in a way that the deploy may yet lift.
func (c *Change) RefusedBy(o *resources.Object) bool {
	return c.inconclusive != nil && mentionsAny(c.inconclusive, phrasesOf(o)...)
}

// MetDownWebhook reports whether the change's dry run failed because a webhook did not answer.
func (c *Change) MetDownWebhook() bool { return cluster.IsWebhookDown(c.inconclusive) }

// WithFailuresIgnored splits the change of a live webhook configuration in two. The first sets
// each failurePolicy to Ignore, and the second writes the manifest as it is.
func (c *Change) WithFailuresIgnored(ctx context.Context) (first, second *Change, err error) {
	in := c.input
	in.Desired, in.Digest = ignoringFailures(c.Desired), ""
	if first, err = c.factory.planCurrent(ctx, in); err != nil {
		return nil, nil, err
	}
	first.Notes = append(first.Notes, "its webhook is down and blocks the repair of its own server, so the API server skips it until that server is ready")
	in.Desired, in.Live = c.Desired, ignoringFailures(c.Live)
	if second, err = c.factory.planCurrent(ctx, in); err != nil {
		return nil, nil, err
	}
	// It starts from an object that does not exist yet, so it is planned again before its write.
	second.Accuracy = Unverified
	return first, second, nil
}

func ignoringFailures(configuration *resources.Object) *resources.Object {
	configuration = configuration.Clone()
	for _, webhook := range manifest.Maps(configuration.Object, "webhooks") {
		webhook["failurePolicy"] = "Ignore"
	}
	return configuration
}
