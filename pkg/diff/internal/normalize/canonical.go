package normalize

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/deployer/deployer/pkg/resources"
)

// Canonical returns an object's content with values spelt as the server stores
// them. It is nil for a kind that client-go does not know.
func Canonical(o *resources.Object) map[string]any {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed) != nil {
		return nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return content
}
