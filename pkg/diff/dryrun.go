package diff

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/config/changerule"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// dryRun always asks the server to refuse unknown fields. Where the mode allows them, it makes a
// warning of that refusal and asks again.
func (f *Factory) dryRun(ctx context.Context, c *Change, requests *write.Requests) (*resources.Object, error) {
	strict := *requests
	strict.Options.Strict = true
	result, err := strict.DryRun(ctx, f.client)
	if err == nil && requests.Apply {
		if err := f.checkPruned(ctx, requests.Body, result); err != nil {
			return nil, err
		}
	}
	if !f.mode.allowsUnknownFields() || !cluster.IsMalformed(err) || c.input.serverMayLag || c.input.upcoming.explains(c.Desired, err) {
		return result, err
	}
	result, lenientErr := requests.DryRun(ctx, f.client)
	if !cluster.IsMalformed(lenientErr) {
		f.options.Warn(locate(c.Desired, err).Error())
	}
	return result, lenientErr
}

// markInconclusive reports whether a dry run failed for a reason that says nothing against the
// change, such as a CRD that the same deploy installs first. If so, it sets how far the change's
// diff can be trusted.
func (f *Factory) markInconclusive(c *Change, err error) bool {
	switch {
	case cluster.IsDenied(err):
		c.Accuracy = Approximate
	case c.input.upcoming.explains(c.Desired, err), !f.mode.needsDryRun() && cluster.IsWebhookDown(err), f.awaitsAddress(c, err),
		errors.Is(err, cluster.ErrRoomCanBeMade):
		c.Accuracy, c.inconclusive = Unverified, err
	default:
		return false
	}
	return true
}

// awaitsAddress reports whether a port or address is taken, and a change rule lets a prune go first.
func (f *Factory) awaitsAddress(c *Change, err error) bool {
	if !strings.Contains(cluster.Status(err).Message, "is already allocated") {
		return false
	}
	_, rules, _ := f.config.Ordering(c.Desired)
	return slices.ContainsFunc(rules, func(r changerule.Rule) bool {
		return r.Op == changerule.Upsert && !r.Before && r.TargetOp == changerule.Delete
	})
}

// dryRunValues asks what the server would make of the live object with target's values at some
// paths. It is sent as a JSON patch, which needs no more permission than an apply.
func (f *Factory) dryRunValues(ctx context.Context, live, target *resources.Object, paths []fieldpath.Path) (*resources.Object, error) {
	patch := []cluster.Operation{}
	for _, path := range paths {
		operation := cluster.Operation{Op: "remove", Path: fields.Pointer(live.Object, path)}
		if operation.Value, _ = fields.Get(target.Object, path); operation.Value != nil {
			operation.Op = "add"
			if fields.Has(live.Object, path) {
				operation.Op = "replace"
			}
		}
		patch = append(patch, operation)
	}
	patch = append(patch, cluster.Operation{Op: "replace", Path: "/metadata/resourceVersion", Value: live.GetResourceVersion()})
	result, err := f.client.Patch(ctx, target, patch, cluster.Write{Manager: f.options.FieldManager, DryRun: true})
	if cluster.IsGone(err) {
		return nil, errObjectChanged
	}
	return result, err
}
