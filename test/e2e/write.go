package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"
)

// Apply applies each object on the server as a manager, and forces conflicts as
// a controller does.
func (e *Env) Apply(manager string, m Manifest) {
	e.t.Helper()
	e.each(m, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Apply(e.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: manager, Force: true})
		return err
	})
}

// Create creates each object as a manager.
func (e *Env) Create(manager string, m Manifest) {
	e.t.Helper()
	e.each(m, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Create(e.t.Context(), object, metav1.CreateOptions{FieldManager: manager})
		return err
	})
}

func (e *Env) each(m Manifest, write func(dynamic.ResourceInterface, *unstructured.Unstructured) error) {
	e.t.Helper()
	objects, err := Manifest(e.Expand(string(m))).Objects()
	require.NoError(e.t, err)
	for _, object := range objects {
		kind := object.GroupVersionKind()
		mapping := e.served(kind.GroupVersion().WithResource(strings.ToLower(kind.Kind)))
		require.NoError(e.t, write(e.resource(mapping, object.GetNamespace()), object))
	}
}

// Update reads an object, edits it and writes it back as a manager.
func (e *Env) Update(manager, ref string, edit func(*unstructured.Unstructured)) {
	e.t.Helper()
	client, _ := e.locate(ref)
	require.NoError(e.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := e.Get(ref)
		edit(object)
		_, err := client.Update(e.t.Context(), object, metav1.UpdateOptions{FieldManager: manager})
		return err
	}))
}

// Patch sends a merge patch, written in YAML, as a manager. Lists are replaced
// whole and null removes a field. The subresource may be "status".
func (e *Env) Patch(manager, ref, patch string, subresource ...string) {
	e.t.Helper()
	e.patch(manager, ref, types.MergePatchType, patch, subresource)
}

// SetImage changes one container's image in a pod template, as `kubectl set image` does.
func (e *Env) SetImage(manager, ref, container, image string) {
	e.t.Helper()
	patch := fmt.Sprintf("spec: {template: {spec: {containers: [{name: %q, image: %q}]}}}", container, image)
	e.patch(manager, ref, types.StrategicMergePatchType, patch, nil)
}

// Scale sets the replicas through the scale subresource, as an autoscaler does.
// The server records the manager only if the replicas already have one.
func (e *Env) Scale(manager, ref string, replicas int) {
	e.t.Helper()
	e.Patch(manager, ref, fmt.Sprintf("spec: {replicas: %d}", replicas), "scale")
}

func (e *Env) patch(manager, ref string, kind types.PatchType, patch string, subresource []string) {
	e.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(e.Expand(patch)))
	require.NoError(e.t, err)
	client, name := e.locate(ref)
	_, err = client.Patch(e.t.Context(), name, kind, body, metav1.PatchOptions{FieldManager: manager}, subresource...)
	require.NoError(e.t, err)
}

// Remove deletes an object behind deployer's back. It does not wait for finalizers.
func (e *Env) Remove(ref string) {
	e.t.Helper()
	client, name := e.locate(ref)
	background := metav1.DeletePropagationBackground
	require.NoError(e.t, client.Delete(e.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &background}))
}
