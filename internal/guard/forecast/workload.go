package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// workload is what a step does to the pods of an object.
type workload struct {
	change
	kind schema.GroupKind
	// stored is the object as the server will hold it, and pod the pod that its controller makes, before admission.
	stored *resources.Object
	pod    *corev1.Pod
	// replicas is how many pods it wants. restarts means that all of them are new, and grows that some are.
	replicas        int
	restarts, grows bool
	// unsure means that the step may start no pod after all, or that it is unknown how many.
	unsure bool
	// answer is the server's, to a dry run of the pod.
	answer   answer
	findings []Finding
}

func isWorkload(kind schema.GroupKind) bool { return manifest.PodSpecPath(kind) != nil }

func (w *workload) starts() bool { return w.replicas > 0 && (w.restarts || w.grows) }

// completes reports whether the pods may end by themselves.
func (w *workload) completes() bool {
	return w.kind == manifest.Job || w.kind == manifest.CronJob || w.kind == manifest.Pod
}

func (w *workload) namespace() string { return w.Object().GetNamespace() }

func (w *workload) awaited() bool {
	return w.Wait == clusterapply.Reconcile && w.kind != manifest.CronJob && w.app.Awaits(w.Object())
}

// report adds a finding. at is the path of the field to blame within the pod's spec, if there is one.
func (w *workload) report(cause, at string, certain bool, format string, args ...any) {
	o := w.Object()
	if at != "" {
		o = o.At(strings.Join(manifest.PodSpecPath(w.kind), ".") + "." + at)
	}
	w.findings = append(w.findings, Finding{o, cause, fmt.Sprintf(format, args...), certain && !w.unsure, w.awaited()})
}

// workloads returns those whose pods the run starts or stops.
func (r *run) workloads() (all []*workload) {
	for kind, changes := range r.byKind {
		for _, c := range changes {
			if isWorkload(kind) && c.Op != diff.Exists {
				all = append(all, newWorkload(c))
			}
		}
	}
	all = slices.DeleteFunc(all, func(w *workload) bool { return w == nil })
	slices.SortStableFunc(all, func(a, b *workload) int { return manifest.Compare(a.Object(), b.Object()) })
	return all
}

// newWorkload returns nil for a step that leaves the pods alone.
func newWorkload(c change) *workload {
	w := &workload{change: c, kind: manifest.Kind(c.Object()), stored: c.result()}
	if w.stored == nil {
		return w
	}
	if w.kind == manifest.Pod {
		w.stored = c.Desired // the dry run's result has been through admission
	}
	w.replicas = replicasOf(w.stored)
	switch {
	case c.Op == diff.Create, c.Replace && w.kind != manifest.StatefulSet:
		// Only a StatefulSet may keep its pods when it is replaced.
		w.restarts = true
	case !w.compare():
		return nil
	}
	if manifest.Map(w.stored.Object, "spec")["paused"] == true {
		w.restarts, w.grows, w.unsure = false, false, true
	}
	w.pod = manifest.As[corev1.Pod](podOf(w.stored).Object)
	return w
}

// compare reports whether an update concerns the pods, and notes how.
func (w *workload) compare() bool {
	before := cmp.Or(w.Before, w.Live)
	if w.kind == manifest.Job || w.kind == manifest.Pod {
		// A Job that is resumed may have finished already.
		w.grows, w.unsure = replicasOf(before) < w.replicas, true
		return w.grows
	}
	changed := !reflect.DeepEqual(manifest.PodTemplate(before), manifest.PodTemplate(w.stored))
	if w.app.Mode == diff.Rebase {
		// Its diff shows the server's defaults as removed.
		changed = !fields.Satisfies(manifest.PodTemplate(before), manifest.PodTemplate(w.stored))
	}
	resumed := manifest.Map(before.Object, "spec")["paused"] == true
	w.restarts, w.grows = changed || resumed, w.replicas > replicasOf(before)
	// A local merge may take another spelling for a change. And in the middle of a rollout, the pods of the new template may be running already.
	w.unsure = changed && (w.Accuracy != "" || w.Replace || !replacesPods(w.stored)) || resumed || rollingOut(w.Live)
	return w.restarts || w.replicas != replicasOf(before)
}

// replacesPods reports whether a new template reaches every pod without anybody's help.
func replacesPods(o *resources.Object) bool {
	return slices.Contains([]schema.GroupKind{manifest.Deployment, manifest.CronJob, manifest.StatefulSet, manifest.DaemonSet}, manifest.Kind(o)) && manifest.UpdatesAllPods(o)
}

// rollingOut reports whether a live workload may have pods of another template than its own.
func rollingOut(live *resources.Object) bool {
	status := func(field string) int { return manifest.Int(live.Object, 0, "status", field) }
	switch manifest.Kind(live) {
	case manifest.Deployment, manifest.StatefulSet:
		return status("observedGeneration") < int(live.GetGeneration()) || status("updatedReplicas") != status("replicas")
	case manifest.DaemonSet:
		return status("observedGeneration") < int(live.GetGeneration()) || status("updatedNumberScheduled") != status("currentNumberScheduled")
	}
	return false
}

// replicasOf returns how many pods a workload needs at once. One is enough for a Job, and a DaemonSet depends on the nodes.
func replicasOf(o *resources.Object) int {
	switch kind := manifest.Kind(o); {
	case manifest.Map(o.Object, "spec")["suspend"] == true:
		return 0
	case kind == manifest.Job:
		return min(manifest.Int(o.Object, 1, "spec", "parallelism"), manifest.Int(o.Object, 1, "spec", "completions"), 1)
	}
	return manifest.Int(o.Object, 1, "spec", "replicas")
}

// podOf returns the pod that a workload's controller would create, but for its name and owner. Only
// its top level, metadata and spec are copies.
func podOf(o *resources.Object) *resources.Object {
	template, spec, labels := manifest.PodTemplate(o), map[string]any{}, map[string]any{}
	maps.Copy(spec, manifest.Map(template, "spec"))
	maps.Copy(labels, manifest.Map(template, "metadata", "labels"))
	for _, own := range names.JobUIDLabels {
		delete(labels, own)
	}
	if manifest.Kind(o) == manifest.Deployment {
		labels[appsv1.DefaultDeploymentUniqueLabelKey] = "forecast"
	}
	if claims := manifest.ClaimTemplates(o); len(claims) > 0 {
		var volumes []any
		for _, volume := range manifest.Maps(spec, "volumes") {
			if claims[manifest.String(volume, "name")] == nil {
				volumes = append(volumes, volume)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(claims)) {
			volumes = append(volumes, map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": name + "-" + o.GetName() + "-0"}})
		}
		spec["volumes"] = volumes
	}
	return resources.New(map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": spec, "metadata": map[string]any{
		"namespace": o.GetNamespace(), "labels": labels, "annotations": manifest.Map(template, "metadata", "annotations"),
	}})
}

func containersOf(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
}
