package planning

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
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// maxProbes bounds the dry runs that look for the field behind a refusal.
const maxProbes = 25

// probe finds out why the server refuses an update. Neither its code nor its
// wording proves immutability: only that the same manifest could be created.
// expected is what the update would probably store.
func (f *Factory) probe(ctx context.Context, c *Change, expected *resources.Object, refusal error) error {
	// A server that is still catching up may refuse the update by the old rules and accept the creation by the new.
	if cluster.IsMalformed(refusal) || c.input.Settling {
		return cluster.Says(refusal)
	}
	if slices.ContainsFunc(refusedFields(refusal), func(field string) bool { return strings.HasPrefix(field, ".status.storedVersions") }) {
		return fmt.Errorf("%w: objects may still be stored in that version; keep it with served: false, or migrate them and take it out of status.storedVersions", cluster.Says(refusal))
	}
	// A freeze refuses even an update that changes nothing, which is no reason to replace.
	f.compare(c, expected, len(refusedFields(refusal)) > 0)
	if c.Op == diff.Noop {
		return nil
	} else if c.OwnershipOnly && len(refusedFields(refusal)) == 0 {
		return cluster.Says(refusal)
	}
	c.OwnershipOnly, c.Write = false, nil
	if f.mode == diff.SSA {
		if err := f.probeLeftovers(ctx, c, refusal); err != nil {
			return err
		}
	}
	if f.updateStrategy(c) == diff.Skip {
		return nil
	}
	if err := f.probeCreate(ctx, c); errors.Is(err, errInconclusive) {
		return fmt.Errorf("%w; %w", cluster.Says(refusal), err)
	} else if err != nil {
		return err
	}
	c.Immutable = &diff.Immutable{Fields: f.refusedChanges(ctx, c, refusal), Reason: refusal.Error()}
	return nil
}

// probeLeftovers fails if a put of the manifest would pass. Then nothing is
// immutable, and the apply is refused over a live field that it leaves in place.
func (f *Factory) probeLeftovers(ctx context.Context, c *Change, refusal error) error {
	body, err := f.rebase(c, c.Desired)
	if err != nil {
		return err
	}
	put, err := f.put(ctx, c, body)
	if err != nil {
		return err
	}
	result, err := put.DryRun(ctx, f.client)
	if cluster.IsStale(err) {
		return err
	} else if err != nil {
		return nil //nolint:nilerr // a refused put proves nothing
	}
	entries, err := fields.Decode(c.Live)
	if err != nil {
		return err
	}
	others := entries.Where(func(e fields.Entry) bool { return e.Manager != f.settings.Manager })
	var near, all []string
	for _, path := range fields.Paths(others.Union().Leaves()) {
		if fields.Has(result.Object, path) {
			continue
		}
		text := fmt.Sprintf("%s (set by %s)", path, strings.Join(others.Owning(path).Managers(), ", "))
		all = append(all, text)
		parent := fields.Positional(c.Live.Object, path[:len(path)-1]).String()
		if slices.ContainsFunc(refusedFields(refusal), func(field string) bool { return strings.HasPrefix(field, parent) }) {
			near = append(near, text)
		}
	}
	if len(near) == 0 {
		near = all
	}
	if len(near) == 0 {
		return cluster.Says(refusal)
	}
	return fmt.Errorf("%w; the manifest is valid, but not beside a field that is not in it: remove %s from the live object", cluster.Says(refusal), strings.Join(near, " or "))
}

var errInconclusive = errors.New("it is not replaced, because a dry run cannot show that it could be created again")

// probeCreate checks that the manifest could be created. The server looks at
// the name last, so "already exists" means that all else is in order.
func (f *Factory) probeCreate(ctx context.Context, c *Change) error {
	fresh, err := f.freshManifest(c)
	if err != nil {
		return err
	}
	if manifest.Kind(fresh) == manifest.Service {
		dropHeldAddresses(fresh, c.Live)
	}
	_, err = f.dryRun(ctx, c, &write.Requests{Body: fresh, Options: f.writeOptions()})
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return nil
	case !cluster.IsRefusal(err) || strings.Contains(err.Error(), "exceeded quota"):
		return fmt.Errorf("%w: %w", errInconclusive, err)
	}
	return cluster.Says(err)
}

// dropHeldAddresses leaves out what the live Service holds, and frees when it is deleted.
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

// refusedChanges names the changed fields that the server refuses each by
// itself. Its own answer often names only "spec", or no field at all.
func (f *Factory) refusedChanges(ctx context.Context, c *Change, refusal error) []string {
	changed := fields.Changed(c.Before.Object, c.After.Object)
	entries, _ := fields.Decode(c.Live)
	name := func(path fieldpath.Path) string { return fields.Keyed(c.Live.Object, path, entries.Union()).String() }
	named := refusedFields(refusal)
	var refused, all []string
	for i, path := range changed {
		all = append(all, name(path))
		// Other fields may fail alone for want of their partners, such as a selector's labels.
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
