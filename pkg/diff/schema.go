package diff

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// crd returns the definition of the change's kind as the deploy will leave it.
// It is nil for a built-in kind, and where the user may not read it.
func (f *Factory) crd(ctx context.Context, c *Change) (*resources.Object, error) {
	gvk := c.Desired.GroupVersionKind()
	if crd := c.input.upcoming.crds[gvk.GroupKind()]; crd != nil || manifest.BuiltIn(gvk.Group) {
		return crd, nil
	}
	f.crdsMu.Lock()
	defer f.crdsMu.Unlock()
	if crd, found := f.crds[gvk.GroupKind()]; found {
		return crd, nil
	}
	kinds, err := f.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	kind, _ := kinds.Closest(gvk)
	crd, err := f.client.Get(ctx, cluster.Ref{Kind: manifest.CRD.WithVersion("v1"), Name: kind.Resource + "." + gvk.Group})
	if err != nil && !cluster.IsDenied(err) {
		return nil, err
	}
	f.crds[gvk.GroupKind()] = crd
	return crd, nil
}

func openAPISchema(crd *resources.Object, gvk schema.GroupVersionKind) map[string]any {
	return manifest.Versions(crd)[gvk.Version].Schema
}

// crdSchema returns the schema in the CRD of the change's kind, or nil where there is none to read.
func (f *Factory) crdSchema(ctx context.Context, c *Change) (*fields.Schema, error) {
	gvk := c.Desired.GroupVersionKind()
	crd, err := f.crd(ctx, c)
	if err != nil || len(manifest.Map(openAPISchema(crd, gvk), "properties")) == 0 {
		return nil, err
	}
	f.crdsMu.Lock()
	defer f.crdsMu.Unlock()
	if f.schemas[gvk] == nil {
		f.schemas[gvk] = new(fields.CRDSchema(gvk, openAPISchema(crd, gvk)))
	}
	return f.schemas[gvk], nil
}

// schema returns the schema with which the change's kind is merged locally.
func (f *Factory) schema(ctx context.Context, c *Change) (fields.Schema, error) {
	gvk := c.Desired.GroupVersionKind()
	// The server publishes a changed CRD's schema late, or not yet at all.
	if c.input.upcoming.crds[gvk.GroupKind()] == nil {
		if types, err := f.client.Types(ctx, gvk.GroupVersion()); !errors.Is(err, cluster.ErrUnknownKind) {
			return fields.Schema{Types: types}, err
		}
	}
	schema, err := f.crdSchema(ctx, c)
	if schema == nil {
		return fields.CRDSchema(gvk, nil), err
	}
	return *schema, nil
}

// migrateEntryVersions moves the managedFields entries of an API version that no longer exists to
// the manifest's version. With such an entry, an apply to a custom resource fails, and any other
// write erases all ownership.
func (f *Factory) migrateEntryVersions(ctx context.Context, c *Change, entries fields.Entries) (fields.Entries, error) {
	migrated := slices.Clone(entries)
	for i, entry := range entries {
		if entry.APIVersion == c.Desired.GetAPIVersion() {
			continue
		}
		exists, err := f.versionExists(ctx, c, schema.FromAPIVersionAndKind(entry.APIVersion, c.Desired.GetKind()))
		if err != nil {
			return nil, err
		}
		if !exists {
			migrated[i].APIVersion = c.Desired.GetAPIVersion()
		}
	}
	return migrated.Merged(), nil
}

func (f *Factory) versionExists(ctx context.Context, c *Change, gvk schema.GroupVersionKind) (bool, error) {
	kinds, err := f.client.Kinds(ctx)
	if err != nil {
		return false, err
	}
	if _, served := kinds.Exact(gvk); served && c.input.upcoming.crds[gvk.GroupKind()] == nil {
		return true, nil
	}
	// Discovery cannot tell a version that is not served from one that is gone.
	crd, err := f.crd(ctx, c)
	_, defined := manifest.Versions(crd)[gvk.Version]
	return defined, err
}
