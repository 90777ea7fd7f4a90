package kapp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Namespace returns where a namespaced object goes.
func (o Options) Namespace(written, fallback string) (string, error) {
	namespace := cmp.Or(o.IntoNamespace, written, fallback)
	if len(o.MapNamespaces) == 0 {
		return namespace, nil
	}
	mapped, found := o.MapNamespaces[namespace]
	if !found {
		return "", fmt.Errorf("Expected to find mapped namespace for '%s'", namespace)
	}
	return mapped, nil
}

// checkAllowed refuses the objects outside the namespaces that --allow-check permits.
func (o Options) checkAllowed(objects []*resources.Object, defaultNamespace string) error {
	if !o.Allow.Check {
		return nil
	}
	allowed := slices.AppendSeq(slices.Concat(o.Allow.Namespaces, []string{defaultNamespace, o.IntoNamespace}), maps.Values(o.MapNamespaces))
	anyNamespace := o.Allow.AllNamespaces && len(o.Allow.Namespaces) == 0
	var lines []string
	for _, object := range objects {
		switch namespace := object.GetNamespace(); {
		case namespace == "" && !o.Allow.Cluster:
			lines = append(lines, fmt.Sprintf("Cluster level resource '%s' is not allowed (%s)", object, object.Source))
		case namespace != "" && !anyNamespace && !slices.Contains(allowed, namespace):
			lines = append(lines, fmt.Sprintf("Resource '%s' is outside of allowed namespaces (%s)", object, object.Source))
		}
	}
	return manifest.ErrorList("Validation errors", lines)
}
