package cluster

import (
	"context"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/pkg/resources"
)

// Write holds the options of a write.
type Write struct {
	// Manager is the field manager; empty lets the server take it from the user agent.
	Manager string
	DryRun  bool
	// Force takes conflicting fields in an apply.
	Force bool
	// Strict makes an unknown field an error.
	Strict bool
	// Warn passes the server's warnings on.
	Warn bool
	// MetadataOnly spares the download of a large object that the caller does not need back.
	MetadataOnly bool
}

// Create posts an object.
func (c *Client) Create(ctx context.Context, o *resources.Object, options Write) (*resources.Object, error) {
	ref := Ref{Kind: o.GroupVersionKind(), Namespace: o.GetNamespace()}
	return c.write(ctx, o, http.MethodPost, ref, runtime.ContentTypeJSON, o.Object, options)
}

// Update puts a whole object.
func (c *Client) Update(ctx context.Context, o *resources.Object, options Write) (*resources.Object, error) {
	return c.write(ctx, o, http.MethodPut, RefTo(o), runtime.ContentTypeJSON, o.Object, options)
}

// Apply sends a server-side apply.
func (c *Client) Apply(ctx context.Context, o *resources.Object, options Write) (*resources.Object, error) {
	return c.write(ctx, o, http.MethodPatch, RefTo(o), string(types.ApplyYAMLPatchType), o.Object, options)
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Patch sends a JSON patch for an object.
func (c *Client) Patch(ctx context.Context, o *resources.Object, operations []Operation, options Write) (*resources.Object, error) {
	return c.write(ctx, o, http.MethodPatch, RefTo(o), string(types.JSONPatchType), operations, options)
}

// Merge sends a JSON merge patch.
func (c *Client) Merge(ctx context.Context, ref Ref, patch map[string]any, options Write) (*resources.Object, error) {
	return c.write(ctx, nil, http.MethodPatch, ref, string(types.MergePatchType), patch, options)
}

// Delete deletes exactly this object, never a later one of its name, and
// leaves its dependents to the garbage collector. It reports whether the
// object is gone already; finalizers and grace periods keep it for a while.
func (c *Client) Delete(ctx context.Context, o *resources.Object) (gone bool, err error) {
	return c.delete(ctx, o, metav1.DeletePropagationBackground, metav1.Preconditions{UID: new(o.GetUID())})
}

// DeleteUnchanged is Delete, but fails as stale if the object has changed since it was read.
func (c *Client) DeleteUnchanged(ctx context.Context, o *resources.Object) (gone bool, err error) {
	return c.delete(ctx, o, metav1.DeletePropagationBackground, metav1.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())})
}

// DeleteWithoutDependents is Delete, but leaves the objects that this one owns.
func (c *Client) DeleteWithoutDependents(ctx context.Context, o *resources.Object) (gone bool, err error) {
	return c.delete(ctx, o, metav1.DeletePropagationOrphan, metav1.Preconditions{UID: new(o.GetUID())})
}

func (c *Client) delete(ctx context.Context, o *resources.Object, propagation metav1.DeletionPropagation, conditions metav1.Preconditions) (gone bool, err error) {
	options := metav1.DeleteOptions{PropagationPolicy: &propagation, Preconditions: &conditions}
	var answer *resources.Object
	err = c.atServedVersion(ctx, RefTo(o), func(ref Ref) (err error) {
		answer, err = c.write(ctx, nil, http.MethodDelete, ref, runtime.ContentTypeJSON, options, Write{})
		return err
	})
	if IsGone(err) {
		return true, nil
	}
	return err == nil && answer.GetKind() == "Status", err
}

// write keeps the values of o, if that is a Secret, out of the server's refusal and warnings. o may be nil.
func (c *Client) write(ctx context.Context, o *resources.Object, verb string, ref Ref, contentType string, body any, options Write) (*resources.Object, error) {
	request, err := c.request(ctx, verb, ref)
	if err != nil {
		return nil, err
	}
	raw, err := encode(body)
	if err != nil {
		return nil, err
	}
	request.SetHeader("Content-Type", contentType).Body(raw)
	writeCheck := c.writeCheck
	if options.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
		writeCheck = nil
	}
	if options.Manager != "" {
		request.Param("fieldManager", options.Manager)
	}
	if options.MetadataOnly {
		request.SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
	}
	if options.Force {
		request.Param("force", "true")
	}
	if contentType == string(types.ApplyYAMLPatchType) {
		// An apply checks for unknown fields in the same way at every level of validation. All that a stricter level
		// adds is a second parse of the body, in search of duplicate keys, which an encoded map cannot have.
		request.Param("fieldValidation", metav1.FieldValidationIgnore)
	} else if options.Strict {
		request.Param("fieldValidation", metav1.FieldValidationStrict)
	}
	if options.Warn && c.warnings != nil {
		request.WarningHandler(redactedWarnings{c.warnings, o})
	}
	var content map[string]any
	err = c.do(ctx, ref, request, writeCheck, func(body io.Reader) (err error) {
		content, err = decodeObject(body)
		return err
	})
	if err != nil {
		return nil, redactError(err, o)
	}
	return resources.New(content), nil
}
