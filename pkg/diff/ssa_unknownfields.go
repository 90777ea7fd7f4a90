package diff

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// An apply prunes two sorts of unknown field from a custom resource without a word: one in a declared object
// below x-kubernetes-preserve-unknown-fields, and one in an object whose schema lists no properties.

// checkPruned returns the server's refusal of the unknown fields that an apply has pruned from a body. A webhook may
// have removed them instead, so it asks with the dry run of a strict create, which names them before it looks at anything else.
func (f *Factory) checkPruned(ctx context.Context, body, result *resources.Object) error {
	if f.options.Lenient || manifest.BuiltIn(body.GroupVersionKind().Group) || !lacksKeys(result.Object, body.Object) {
		return nil
	}
	_, err := f.client.Create(ctx, body, cluster.Write{Manager: f.options.FieldManager, DryRun: true, Strict: true})
	if cluster.IsMalformed(err) || cluster.IsTransient(err) && !cluster.IsWebhookDown(err) {
		return err
	}
	return nil
}

// lacksKeys reports whether anything in wanted has a key that result does not have at the same place.
func lacksKeys(result, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		children, _ := result.(map[string]any)
		for key, child := range wanted {
			if got, found := children[key]; !found || lacksKeys(got, child) {
				return true
			}
		}
	case []any:
		items, _ := result.([]any)
		for i, item := range wanted {
			if i >= len(items) || lacksKeys(items[i], item) {
				return true
			}
		}
	}
	return false
}

// checkPrunedByNewCRD does the same with the server's own code, for a CRD that the server has yet to see.
func (f *Factory) checkPrunedByNewCRD(c *Change) error {
	gvk := c.Desired.GroupVersionKind()
	schema := structuralSchema(openAPISchema(c.input.upcoming.crds[gvk.GroupKind()], gvk))
	if f.options.Lenient || schema == nil {
		return nil
	}
	var errs []error
	for _, path := range pruning.PruneWithOptions(c.Desired.Clone().Object, schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		errs = append(errs, fmt.Errorf("unknown field %q", path))
	}
	if len(errs) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %w", errInvalidForCRD, errors.Join(errs...))
}

// structuralSchema returns nil for a schema that is missing or invalid, which the CRD's own change reports.
func structuralSchema(openAPI map[string]any) *structural.Structural {
	var external apiextensionsv1.JSONSchemaProps
	var internal apiextensions.JSONSchemaProps
	if openAPI == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(openAPI, &external) != nil ||
		apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil) != nil {
		return nil
	}
	schema, _ := structural.NewStructural(&internal)
	return schema
}

// refuseUnknownFields checks the preview of an update. If the CRD that pruned a field is about to change, it returns
// a local preview in its place.
func (a *apply) refuseUnknownFields(ctx context.Context, result *resources.Object) (*resources.Object, error) {
	c := a.change
	if c.Accuracy == "" {
		err := a.checkPruned(ctx, a.body, result)
		if !a.markInconclusive(c, err) {
			return result, cluster.Says(err)
		}
		if result, err = a.preview(ctx); err != nil {
			return nil, cluster.Says(err)
		}
	}
	if !c.input.upcoming.redefines(manifest.Kind(c.Desired)) {
		return result, nil
	}
	return result, a.checkPrunedByNewCRD(c)
}
