package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// maxProbes bounds the dry runs that look for the field behind a refusal.
const maxProbes = 25

// planRefusedUpdate starts on an update that the server has refused. expected is what
// it would probably have stored. It fails unless the cause may be an immutable field.
func (f *Factory) planRefusedUpdate(c *Change, expected *resources.Object, refusal error) error {
	// A server that still has a CRD's old schema may refuse the update, and a moment later accept the create.
	if cluster.IsMalformed(refusal) || c.input.serverMayLag {
		return cluster.Says(refusal)
	}
	named := refusedFields(refusal)
	if slices.ContainsFunc(named, func(field string) bool { return strings.HasPrefix(field, ".status.storedVersions") }) {
		return fmt.Errorf("%w: objects may still be stored in that version; keep it with served: false, or migrate them and take it out of status.storedVersions", cluster.Says(refusal))
	}
	// A policy that freezes an object refuses even an update that changes nothing. That is no reason to replace it.
	f.compare(c, expected, len(named) > 0)
	if c.OwnershipOnly && len(named) == 0 {
		return cluster.Says(refusal)
	}
	c.OwnershipOnly, c.write = false, nil
	return nil
}

// markImmutable marks a refused update as one that needs a replacement. Neither the
// refusal's code nor its wording proves that; only a dry run of the create does.
func (f *Factory) markImmutable(ctx context.Context, c *Change, refusal error) error {
	if f.updateStrategy(c) == Skip {
		return nil
	}
	if err := f.checkCreatable(ctx, c); errors.Is(err, errInconclusive) {
		return fmt.Errorf("%w; %w", cluster.Says(refusal), err)
	} else if err != nil {
		return err
	}
	c.Immutable = &Immutable{Fields: f.refusedChanges(ctx, c, refusal), Reason: refusal.Error()}
	return nil
}

var errInconclusive = errors.New("it is not replaced, because a dry run cannot show that it could be created again")

// checkCreatable checks that the manifest could be created. The server looks at
// the name last, so "already exists" means that all else is in order.
func (f *Factory) checkCreatable(ctx context.Context, c *Change) error {
	fresh, err := f.mode.replacement(c)
	if err != nil {
		return err
	}
	if manifest.Kind(fresh) == manifest.Service {
		dropHeldAddresses(fresh, c.Live)
	}
	_, err = f.dryRun(ctx, c, &write.Requests{Body: fresh, Options: f.writeOptions()})
	switch {
	case err == nil || apierrors.IsAlreadyExists(err), errors.Is(err, cluster.ErrRoomCanBeMade): // quotas are checked after all other admission
		return nil
	case !cluster.IsRefusal(err) || cluster.IsOverQuota(err):
		return fmt.Errorf("%w: %w", errInconclusive, err)
	}
	return cluster.Says(err)
}

// dropHeldAddresses removes the addresses and node ports that the live Service holds. A dry run
// would find them taken, although they are free once it is deleted.
func dropHeldAddresses(fresh, live *resources.Object) {
	spec, liveSpec := manifest.Map(fresh.Object, "spec"), manifest.Map(live.Object, "spec")
	held := []any{liveSpec["healthCheckNodePort"]}
	for _, port := range manifest.Maps(liveSpec, "ports") {
		held = append(held, port["nodePort"])
	}
	for _, port := range manifest.Maps(spec, "ports") {
		if fields.IsScalar(port["nodePort"]) && slices.Contains(held, port["nodePort"]) {
			delete(port, "nodePort")
		}
	}
	if fields.IsScalar(spec["healthCheckNodePort"]) && slices.Contains(held, spec["healthCheckNodePort"]) {
		delete(spec, "healthCheckNodePort")
	}
	if address := manifest.String(spec, "clusterIP"); address != "None" && address == liveSpec["clusterIP"] {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
}

// refusedChanges finds the immutable fields by dry-running each changed field alone. The server's
// own refusal often names only "spec", or no field at all.
func (f *Factory) refusedChanges(ctx context.Context, c *Change, refusal error) []string {
	changed := fields.Changed(c.Before.Object, c.After.Object)
	entries, _ := fields.Decode(c.Live)
	name := func(path fieldpath.Path) string { return fields.Keyed(c.Live.Object, path, entries.Union()).String() }
	named := refusedFields(refusal)
	var refused, all []string
	for i, path := range changed {
		all = append(all, name(path))
		// A field that the refusal does not name may fail alone for another reason, as pod labels do without their selector.
		suspect := len(named) == 0 || slices.ContainsFunc(named, func(field string) bool { return strings.HasPrefix(path.String(), field) })
		if suspect && i < maxProbes && len(changed) > 1 {
			_, err := f.dryRunValues(ctx, c.Live, c.After, []fieldpath.Path{path})
			suspect = cluster.IsRefusal(err)
		}
		if suspect {
			refused = append(refused, name(path))
		}
	}
	switch {
	case len(refused) > 0:
		return refused
	case len(named) > 0:
		return slices.Compact(named)
	}
	return all
}
