package forecast

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// answer is the result of a pod's dry run. It has neither a pod nor a refusal if the server could not judge.
type answer struct {
	// admitted has only a spec.
	admitted *corev1.Pod
	refusal  string
	// altered means that the pod was tried without a ServiceAccount or PriorityClass that does not exist yet.
	altered bool
}

var (
	// absent matches the refusals for want of another object, which the plan may yet create.
	absent        = regexp.MustCompile(`(serviceaccount|RuntimeClass|namespaces) ".*" not found|no PriorityClass with name|because it is being terminated`)
	refusalPrefix = regexp.MustCompile(`^(pods|Pod) ".*?" is (forbidden|invalid): `)
)

// ask tries a workload's pod. That of the manifest comes first, since ReadAhead may have tried it already.
// But webhooks and other managers change templates, so where that could matter the stored template decides.
func (r *run) ask(ctx context.Context, w *workload) answer {
	first := r.tryPod(ctx, cmp.Or(w.Desired, w.stored))
	if w.Desired != nil && first.refusal == "" && sameResources(w.stored, w.Desired) {
		return first
	}
	// A client-side plan has not shown the server every new workload.
	if w.Op == diff.Create && w.app.Mode != diff.SSA && w.kind != manifest.Pod {
		if stored, err := r.client.Create(ctx, w.Desired, cluster.Write{DryRun: true}); err == nil {
			w.stored, w.pod = stored, manifest.As[corev1.Pod](podOf(stored).Object)
		}
	}
	return r.tryPod(ctx, w.stored)
}

func sameResources(stored, desired *resources.Object) bool {
	return slices.EqualFunc(manifest.Maps(manifest.PodSpec(stored), "containers"), manifest.Maps(manifest.PodSpec(desired), "containers"), func(a, b map[string]any) bool {
		return equality.Semantic.DeepEqual(manifest.As[corev1.ResourceRequirements](manifest.Map(a, "resources")), manifest.As[corev1.ResourceRequirements](manifest.Map(b, "resources")))
	})
}

// tryPod dry-runs a workload's pod. Equal templates share one request.
func (r *Reader) tryPod(ctx context.Context, workload *resources.Object) answer {
	pod := podOf(workload)
	labels := manifest.Map(pod.Object, "metadata", "labels")
	association, associated := labels[names.AssociationLabel]
	delete(labels, names.AssociationLabel)
	text, _ := json.Marshal(pod.Object)
	if associated {
		labels[names.AssociationLabel] = association
	}
	result, _ := r.dryRuns.Get(sha256.Sum256(append(text, workload.GetKind()...)), func() (answer, error) {
		pod.SetGenerateName(workload.GetName() + "-")
		pod.SetOwnerReferences(ownersOf(workload))
		return r.dryRun(ctx, pod), nil
	})
	return result
}

// ownersOf returns the owner that a controller gives a pod, since some policies refuse a pod without one.
func ownersOf(workload *resources.Object) []metav1.OwnerReference {
	owner := metav1.OwnerReference{APIVersion: workload.GetAPIVersion(), Kind: workload.GetKind(), Name: workload.GetName(), UID: "forecast", Controller: new(true)}
	switch manifest.Kind(workload) {
	case manifest.Pod:
		return nil
	case manifest.Deployment:
		owner.Kind, owner.Name = manifest.ReplicaSet.Kind, owner.Name+"-forecast"
	case manifest.CronJob:
		owner.Kind = manifest.Job.Kind
	}
	return []metav1.OwnerReference{owner}
}

func (r *Reader) dryRun(ctx context.Context, pod *resources.Object) (result answer) {
	namespace, spec := pod.GetNamespace(), manifest.Map(pod.Object, "spec")
	lacks := func(key resources.Key) bool {
		o, err := r.get(ctx, key)
		return o == nil && err == nil
	}
	// The server looks for these two before it judges anything else. For a missing default ServiceAccount it waits over a second.
	account := manifest.KeyOf(serviceAccounts.GroupKind(), namespace, accountOf(spec))
	if lacks(account) {
		if account.Name = "default"; lacks(account) {
			return answer{}
		}
		spec["serviceAccountName"], spec["serviceAccount"], result.altered = account.Name, account.Name, true
	}
	if class := manifest.String(spec, "priorityClassName"); class != "" && lacks(resources.Key{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: class}) {
		spec["priorityClassName"], spec["priority"], spec["preemptionPolicy"], result.altered = nil, nil, nil, true
	}
	if _, failed := r.noDryRuns.Load(namespace); failed {
		return answer{}
	}
	switch admitted, err := r.client.Create(ctx, pod, cluster.Write{DryRun: true}); {
	case err == nil:
		result.admitted = &corev1.Pod{Spec: *manifest.As[corev1.PodSpec](manifest.Map(admitted.Object, "spec"))}
	case absent.MatchString(err.Error()):
	case cluster.IsRefusal(err):
		result.refusal = refusalPrefix.ReplaceAllString(cluster.Status(err).Message, "")
	default:
		r.noDryRuns.Store(namespace, true)
		r.skip("create Pod as a dry run", err)
	}
	return result
}
