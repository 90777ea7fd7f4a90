package manifest

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/resources"
)

// Reference is a place where an object names another.
type Reference struct {
	Object resources.Key
	// Field is the one that makes the reference, such as secretKeyRef. Content is its value, unless that is only the name.
	Field   string
	Content map[string]any
}

// Optional reports whether a pod starts without the object.
func (r Reference) Optional() bool { return r.Content["optional"] == true }

var (
	// referenceFields gives the kind that each structured reference of a pod spec names.
	referenceFields = map[string]schema.GroupKind{
		"configMap": ConfigMap, "configMapRef": ConfigMap, "configMapKeyRef": ConfigMap,
		"secret": Secret, "secretRef": Secret, "secretKeyRef": Secret, "imagePullSecrets": Secret, "nodePublishSecretRef": Secret, "azureFile": Secret,
		"persistentVolumeClaim": PersistentVolumeClaim,
	}
	// nameFields does so for the fields that hold only a name.
	nameFields = map[string]schema.GroupKind{
		"serviceAccountName": ServiceAccount, "serviceAccount": ServiceAccount,
		"priorityClassName": {Group: "scheduling.k8s.io", Kind: "PriorityClass"}, "runtimeClassName": {Group: "node.k8s.io", Kind: "RuntimeClass"},
	}
)

// KeyOf returns the key of an object.
func KeyOf(kind schema.GroupKind, namespace, name string) resources.Key {
	return resources.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// EachReference visits those in the value of a field of a pod spec, at any depth.
func EachReference(namespace, field string, value any, visit func(Reference)) {
	switch value := value.(type) {
	case string:
		if kind, found := nameFields[field]; found && kind == ServiceAccount {
			visit(Reference{Object: KeyOf(kind, namespace, value), Field: field})
		} else if found {
			visit(Reference{Object: KeyOf(kind, "", value), Field: field})
		}
	case []any:
		for _, item := range value {
			EachReference(namespace, field, item, visit)
		}
	case map[string]any:
		if kind, found := referenceFields[field]; found {
			name := cmp.Or(String(value, "name"), String(value, "secretName"), String(value, "claimName"))
			visit(Reference{KeyOf(kind, cmp.Or(String(value, "namespace"), namespace), name), field, value})
		}
		for field, child := range value {
			EachReference(namespace, field, child, visit)
		}
	}
}

// Named returns the objects that an object refers to by name, such as the ConfigMaps that a workload's pods mount.
// A custom resource is searched for the fields that a pod has. withOptional includes the references marked optional.
func Named(o *resources.Object, withOptional bool) sets.Set[resources.Key] {
	keys, spec := sets.New[resources.Key](), Map(o.Object, "spec")
	add := func(r Reference) {
		if withOptional || !r.Optional() {
			keys.Insert(r.Object)
		}
	}
	switch kind := Kind(o); {
	case RunsPods(o):
		EachReference(o.GetNamespace(), "", PodSpec(o), add)
	case !BuiltIn(kind.Group):
		EachReference(o.GetNamespace(), "", spec, add)
	case kind == ServiceAccount:
		EachReference(o.GetNamespace(), "imagePullSecrets", o.Object["imagePullSecrets"], add)
	case kind == schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}:
		EachReference(o.GetNamespace(), "secret", spec["tls"], add)
	case kind == PersistentVolumeClaim:
		keys.Insert(KeyOf(PersistentVolume, "", String(spec, "volumeName")))
	case IsRoleBinding(kind):
		role := resources.Key{Group: RBACGroup, Kind: String(o.Object, "roleRef", "kind"), Name: String(o.Object, "roleRef", "name")}
		if role.Kind == "Role" {
			role.Namespace = o.GetNamespace()
		}
		keys.Insert(role)
	}
	return keys
}

// Subjects returns those of a role binding, and none for any other kind.
func Subjects(o *resources.Object) []resources.Key {
	if !IsRoleBinding(Kind(o)) {
		return nil
	}
	return lists.Map(Maps(o.Object, "subjects"), func(subject map[string]any) resources.Key {
		return resources.Key{Kind: String(subject, "kind"), Name: String(subject, "name"), Namespace: cmp.Or(String(subject, "namespace"), o.GetNamespace())}
	})
}
