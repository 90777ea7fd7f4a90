package manifest

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/resources"
)

// Endpoints is the kind that lists a Service's addresses.
var Endpoints = schema.GroupKind{Kind: "Endpoints"}

// ServiceKey returns the key of the Service that a webhook's or an APIService's reference names.
func ServiceKey(reference map[string]any) resources.Key {
	return resources.Key{Namespace: String(reference, "namespace"), Kind: Service.Kind, Name: String(reference, "name")}
}

// Allocations returns the values in a Service that no other Service may have, such as
// "node port 30080". It is empty for nil and for any other kind.
func Allocations(service *resources.Object) sets.Set[string] {
	if service == nil || service.GetKind() != Service.Kind {
		return nil
	}
	values, spec := sets.New[string](), Map(service.Object, "spec")
	ports := []any{spec["healthCheckNodePort"]}
	for _, port := range Maps(spec, "ports") {
		ports = append(ports, port["nodePort"])
	}
	for _, port := range ports {
		if number, _ := port.(int64); number != 0 {
			values.Insert(fmt.Sprint("node port ", number))
		}
	}
	if address := String(spec, "clusterIP"); address != "" && address != "None" {
		values.Insert("address " + address)
	}
	return values
}

// IsRoleBinding reports whether a kind is RoleBinding or ClusterRoleBinding.
func IsRoleBinding(kind schema.GroupKind) bool {
	return kind.Group == RBACGroup && strings.HasSuffix(kind.Kind, "RoleBinding")
}

// MadeWithNamespace reports whether Kubernetes creates an object in every new Namespace.
func MadeWithNamespace(key resources.Key) bool {
	return key.GroupKind() == ServiceAccount && key.Name == "default" || key.GroupKind() == ConfigMap && key.Name == "kube-root-ca.crt"
}

// EndpointsKey returns the key of a Service's Endpoints.
func EndpointsKey(service *resources.Object) resources.Key {
	return resources.Key{Namespace: service.GetNamespace(), Kind: "Endpoints", Name: service.GetName()}
}

// AggregatedVersion returns the API version that an APIService proxies to an aggregated API server. It is
// empty for any other object.
func AggregatedVersion(o *resources.Object) schema.GroupVersion {
	if o.GetKind() != APIService.Kind || Map(o.Object, "spec", "service") == nil {
		return schema.GroupVersion{}
	}
	return schema.GroupVersion{Group: String(o.Object, "spec", "group"), Version: String(o.Object, "spec", "version")}
}
