package dependency

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Named returns the objects that an object refers to by name, such as the ConfigMaps that a workload's pods mount.
// A custom resource is searched for the fields that a pod has. withOptional includes the references marked optional.
func Named(o *resources.Object, withOptional bool) sets.Set[resources.Key] {
	n := names{keys: sets.New[resources.Key](), namespace: o.GetNamespace(), withOptional: withOptional}
	spec := manifest.Map(o.Object, "spec")
	switch kind := manifest.Kind(o); {
	case manifest.PodSpecPath(kind) != nil:
		n.search("", manifest.PodSpec(o))
	case !manifest.BuiltIn(kind.Group):
		n.search("", spec)
	case kind == manifest.ServiceAccount:
		n.search("imagePullSecrets", o.Object["imagePullSecrets"])
	case kind == manifest.PersistentVolumeClaim:
		n.keys.Insert(resources.Key{Kind: manifest.PersistentVolume.Kind, Name: manifest.String(spec, "volumeName")})
	case kind == schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}:
		n.search("secret", spec["tls"])
	case manifest.IsRoleBinding(kind):
		n.keys.Insert(roleOf(o))
	}
	return n.keys
}

func roleOf(binding *resources.Object) resources.Key {
	role := resources.Key{Group: manifest.RBACGroup, Kind: manifest.String(binding.Object, "roleRef", "kind"), Name: manifest.String(binding.Object, "roleRef", "name")}
	if role.Kind == "Role" {
		role.Namespace = binding.GetNamespace()
	}
	return role
}

// names collects the references of one object.
type names struct {
	keys         sets.Set[resources.Key]
	namespace    string
	withOptional bool
}

// namedKinds gives the kind that each reference field of a pod spec names.
var namedKinds = map[string]string{
	"configMap": "ConfigMap", "configMapRef": "ConfigMap", "configMapKeyRef": "ConfigMap",
	"secret": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret", "imagePullSecrets": "Secret",
	"nodePublishSecretRef": "Secret", "azureFile": "Secret",
	"persistentVolumeClaim": "PersistentVolumeClaim",
}

// search adds the objects that the value of a field names, at any depth.
func (n names) search(field string, value any) {
	switch value := value.(type) {
	case string:
		n.addPlainName(field, value)
	case []any:
		for _, item := range value {
			n.search(field, item)
		}
	case map[string]any:
		if kind := namedKinds[field]; kind != "" && (n.withOptional || value["optional"] != true) {
			name := cmp.Or(manifest.String(value, "name"), manifest.String(value, "secretName"), manifest.String(value, "claimName"))
			n.keys.Insert(resources.Key{Namespace: cmp.Or(manifest.String(value, "namespace"), n.namespace), Kind: kind, Name: name})
		}
		for field, child := range value {
			n.search(field, child)
		}
	}
}

func (n names) addPlainName(field, name string) {
	switch field {
	case "serviceAccountName", "serviceAccount":
		n.keys.Insert(resources.Key{Namespace: n.namespace, Kind: manifest.ServiceAccount.Kind, Name: name})
	case "priorityClassName":
		n.keys.Insert(resources.Key{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: name})
	case "runtimeClassName":
		n.keys.Insert(resources.Key{Group: "node.k8s.io", Kind: "RuntimeClass", Name: name})
	}
}
