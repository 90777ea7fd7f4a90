package normalize

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Assigned stands in a diff for a value that only the real write will choose.
const Assigned = "<assigned by the cluster>"

// MaskInvented replaces, in a dry run's result, the values that the server
// made up for the occasion. known are the manifest and the live object, if any.
func MaskInvented(result *resources.Object, known ...*resources.Object) {
	for _, path := range inventedPaths(result) {
		has := func(o *resources.Object) bool { return !fields.IsEmpty(fields.Value(o.Object, path)) }
		if has(result) && !slices.ContainsFunc(known, has) && manifest.String(result.Object, "spec", "clusterIP") != "None" {
			fields.Set(result.Object, path, Assigned)
		}
	}
}

func inventedPaths(result *resources.Object) []fieldpath.Path {
	var paths []fieldpath.Path
	add := func(parts ...any) { paths = append(paths, fieldpath.MakePathOrDie(parts...)) }
	switch manifest.Kind(result) {
	case manifest.Service:
		add("spec", "clusterIP")
		add("spec", "clusterIPs")
		add("spec", "healthCheckNodePort")
		for _, port := range manifest.Maps(result.Object, "spec", "ports") {
			add("spec", "ports", fieldpath.KeyByFields("port", port["port"], "protocol", port["protocol"]), "nodePort")
		}
	case manifest.Job:
		for _, label := range names.JobUIDLabels {
			add("spec", "selector", "matchLabels", label)
			add("spec", "template", "metadata", "labels", label)
		}
	case manifest.Pod:
		addTokenVolumes := func(holder map[string]any, list string, at ...any) {
			for i, item := range manifest.Maps(holder, list) {
				if strings.HasPrefix(manifest.String(item, "name"), "kube-api-access-") {
					add(append(at, list, i, "name")...)
				}
			}
		}
		spec := manifest.Map(result.Object, "spec")
		addTokenVolumes(spec, "volumes", "spec")
		for _, list := range []string{"initContainers", "containers"} {
			for i, container := range manifest.Maps(spec, list) {
				addTokenVolumes(container, "volumeMounts", "spec", list, i)
			}
		}
	}
	return paths
}
