package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// reference is an object, or a key in it, without which a pod does not start.
type reference struct {
	object resources.Key
	key    string
	// at is the path of the reference within the pod's spec.
	at string
}

// referencesOf leaves out imagePullSecrets, since a node may pull the image without them, the Secrets of storage drivers,
// and the claims that a StatefulSet creates.
func referencesOf(workload *resources.Object) (all []reference) {
	add := func(at string, part map[string]any, fields ...string) {
		manifest.EachReference(workload.GetNamespace(), "", part, func(r manifest.Reference) {
			if !slices.Contains(fields, r.Field) || r.Object.Name == "" || r.Optional() || manifest.MadeWithNamespace(r.Object) {
				return
			}
			if strings.HasSuffix(r.Field, "KeyRef") {
				all = append(all, reference{r.Object, manifest.String(r.Content, "key"), at + "." + r.Field + ".key"})
				return
			}
			all = append(all, reference{r.Object, "", at})
			for _, item := range manifest.Maps(r.Content, "items") {
				all = append(all, reference{r.Object, manifest.String(item, "key"), at})
			}
		})
	}
	spec, mounted := manifest.PodSpec(workload), sets.New[string]()
	for field, name := range map[string]any{"serviceAccountName": accountOf(spec), "priorityClassName": spec["priorityClassName"], "runtimeClassName": spec["runtimeClassName"]} {
		add(field, map[string]any{field: name}, field)
	}
	for _, list := range []string{"initContainers", "containers"} {
		for _, container := range manifest.Maps(spec, list) {
			at := fmt.Sprintf("%s[name=%q]", list, container["name"])
			for i, from := range manifest.Maps(container, "envFrom") {
				add(fmt.Sprintf("%s.envFrom[%d]", at, i), from, "configMapRef", "secretRef")
			}
			for _, variable := range manifest.Maps(container, "env") {
				add(fmt.Sprintf("%s.env[name=%q].valueFrom", at, variable["name"]), variable, "configMapKeyRef", "secretKeyRef")
			}
			for _, mount := range manifest.Maps(container, "volumeMounts") {
				mounted.Insert(manifest.String(mount, "name"))
			}
		}
	}
	for _, volume := range manifest.Maps(spec, "volumes") {
		// The scheduler needs every claim, but the kubelet sets up only what a container mounts.
		name := manifest.String(volume, "name")
		if manifest.ClaimTemplates(workload)[name] == nil && (volume["persistentVolumeClaim"] != nil || mounted.Has(name)) {
			add(fmt.Sprintf("volumes[name=%q]", name), volume, "persistentVolumeClaim", "configMap", "secret")
		}
	}
	return all
}

func accountOf(spec map[string]any) string {
	return cmp.Or(manifest.String(spec, "serviceAccountName"), manifest.String(spec, "serviceAccount"), "default")
}
