package forecast

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

var (
	priorityClass = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClass  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	storageClass  = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
)

func keyOf(kind schema.GroupKind, namespace, name string) resources.Key {
	return resources.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// reference is an object, or a key in it, without which a pod does not start.
type reference struct {
	object resources.Key
	key    string
	// at is the path of the reference within the pod's spec.
	at string
}

type references struct {
	namespace string
	all       []reference
}

// referencesOf leaves out imagePullSecrets, since a node may pull the image without them, and the claims that a StatefulSet creates.
func referencesOf(pod *corev1.Pod, claimTemplates map[string]map[string]any) []reference {
	refs, spec := &references{namespace: pod.Namespace}, pod.Spec
	refs.add(manifest.ServiceAccount, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount), "", nil, "serviceAccountName")
	refs.add(priorityClass, spec.PriorityClassName, "", nil, "priorityClassName")
	if spec.RuntimeClassName != nil {
		refs.add(runtimeClass, *spec.RuntimeClassName, "", nil, "runtimeClassName")
	}
	mounted := sets.New[string]()
	for i, c := range containersOf(pod) {
		at := fmt.Sprintf("initContainers[%d]", i)
		if i >= len(spec.InitContainers) {
			at = fmt.Sprintf("containers[name=%q]", c.Name)
		}
		refs.addEnvironment(c, at)
		for _, mount := range c.VolumeMounts {
			mounted.Insert(mount.Name)
		}
	}
	for _, volume := range spec.Volumes {
		at := fmt.Sprintf("volumes[name=%q]", volume.Name)
		// The scheduler needs every claim, but the kubelet sets up only what a container mounts.
		if claim := volume.PersistentVolumeClaim; claim != nil && claimTemplates[volume.Name] == nil {
			refs.add(manifest.PersistentVolumeClaim, claim.ClaimName, "", nil, at)
		} else if mounted.Has(volume.Name) {
			refs.addVolume(volume, at)
		}
	}
	return refs.all
}

func (r *references) add(kind schema.GroupKind, name, key string, optional *bool, at string) {
	object := keyOf(kind, r.namespace, name)
	if kind.Group != "" {
		object.Namespace = ""
	}
	if name != "" && (optional == nil || !*optional) && !manifest.MadeWithNamespace(object) {
		r.all = append(r.all, reference{object, key, at})
	}
}

func (r *references) addEnvironment(c corev1.Container, at string) {
	for i, from := range c.EnvFrom {
		at := fmt.Sprintf("%s.envFrom[%d]", at, i)
		if ref := from.ConfigMapRef; ref != nil {
			r.add(manifest.ConfigMap, ref.Name, "", ref.Optional, at)
		}
		if ref := from.SecretRef; ref != nil {
			r.add(manifest.Secret, ref.Name, "", ref.Optional, at)
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			continue
		}
		at := fmt.Sprintf("%s.env[name=%q].valueFrom", at, variable.Name)
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			r.add(manifest.ConfigMap, ref.Name, ref.Key, ref.Optional, at+".configMapKeyRef.key")
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			r.add(manifest.Secret, ref.Name, ref.Key, ref.Optional, at+".secretKeyRef.key")
		}
	}
}

func (r *references) addVolume(volume corev1.Volume, at string) {
	add := func(kind schema.GroupKind, name string, items []corev1.KeyToPath, optional *bool) {
		r.add(kind, name, "", optional, at)
		for _, item := range items {
			r.add(kind, name, item.Key, optional, at)
		}
	}
	if source := volume.ConfigMap; source != nil {
		add(manifest.ConfigMap, source.Name, source.Items, source.Optional)
	}
	if source := volume.Secret; source != nil {
		add(manifest.Secret, source.SecretName, source.Items, source.Optional)
	}
	if volume.Projected == nil {
		return
	}
	for _, projection := range volume.Projected.Sources {
		if source := projection.ConfigMap; source != nil {
			add(manifest.ConfigMap, source.Name, source.Items, source.Optional)
		}
		if source := projection.Secret; source != nil {
			add(manifest.Secret, source.Name, source.Items, source.Optional)
		}
	}
}
