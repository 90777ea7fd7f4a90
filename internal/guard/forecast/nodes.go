package forecast

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podresource "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Most pods fit one of the first nodes, which spares the list of a large cluster.
var firstNodes, allNodes = cluster.Query{Kind: nodes, Limit: 50}, cluster.Query{Kind: nodes}

// readNodes returns the first nodes, and all of them if enough says that those do not suffice.
func (r *run) readNodes(ctx context.Context, enough func([]*corev1.Node) bool) []*corev1.Node {
	read := func(query cluster.Query) []*corev1.Node {
		objects, _ := r.list(ctx, query)
		all, _ := r.nodes.Get(query, func() ([]*corev1.Node, error) {
			return lists.Map(objects, func(o *resources.Object) *corev1.Node { return manifest.As[corev1.Node](o.Object) }), nil
		})
		return all
	}
	if first := read(firstNodes); len(first) < firstNodes.Limit || enough(first) {
		return first
	}
	return read(allNodes)
}

// podCount returns how many pods a workload wants. For a DaemonSet it counts the nodes first.
func (r *run) podCount(ctx context.Context, w *workload) int {
	if w.kind != manifest.DaemonSet {
		return w.replicas
	}
	all := r.readNodes(ctx, func([]*corev1.Node) bool { return false })
	if w.unsure = w.unsure || len(all) == 0; len(all) > 0 {
		w.replicas = len(slices.DeleteFunc(slices.Clone(all), func(node *corev1.Node) bool { return excludes(node, w.pod) != "" }))
	}
	return w.replicas
}

// checkNodes reports a pod that no node would take even if it were empty. It is never certain: an autoscaler may add a node.
func (r *run) checkNodes(ctx context.Context, w *workload) {
	pod := withDefaults(cmp.Or(w.answer.admitted, w.pod), nil)
	if pod.Spec.NodeName != "" || cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName {
		return
	}
	requests := podresource.PodRequests(pod, podresource.PodResourcesOptions{})
	misfit := func(node *corev1.Node) string { return cmp.Or(excludes(node, pod), tooSmall(node, requests)) }
	oneFits := func(nodes []*corev1.Node) bool {
		return slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return misfit(node) == "" })
	}
	all := r.readNodes(ctx, oneFits)
	if len(all) == 0 || oneFits(all) {
		return
	}
	counts := map[string]int{}
	for _, node := range all {
		counts[misfit(node)]++
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%d of %d %s", counts[reason], len(all), reason))
	}
	w.report(NoNode, "", false, "no node fits its pod: %s", strings.Join(reasons, "; "))
}

// excludes says why a node is not for a pod, or nothing.
func excludes(node *corev1.Node, pod *corev1.Pod) string {
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches || pod.Spec.NodeName != "" && pod.Spec.NodeName != node.Name {
		return "outside its nodeSelector or affinity"
	}
	// The taints that Kubernetes itself sets tell of a state that passes.
	lasting := func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/")
	}
	if taint, found := scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, pod.Spec.Tolerations, lasting, true); found {
		return "with the taint " + taint.ToString()
	}
	return ""
}

func tooSmall(node *corev1.Node, requests corev1.ResourceList) string {
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if request := requests[name]; request.Cmp(node.Status.Allocatable[name]) > 0 {
			return fmt.Sprintf("with less than the %s of %s that it requests", &request, name)
		}
	}
	return ""
}
