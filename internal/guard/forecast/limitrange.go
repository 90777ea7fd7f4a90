package forecast

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// containerLimits returns the rules for containers in some LimitRanges.
func containerLimits(ranges []*resources.Object) (items []corev1.LimitRangeItem) {
	for _, o := range ranges {
		items = append(items, manifest.As[corev1.LimitRange](o.Object).Spec.Limits...)
	}
	return slices.DeleteFunc(items, func(item corev1.LimitRangeItem) bool { return item.Type != corev1.LimitTypeContainer })
}

// withDefaults returns a pod with the requests and limits that the server fills in.
func withDefaults(pod *corev1.Pod, items []corev1.LimitRangeItem) *corev1.Pod {
	pod = pod.DeepCopy()
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			own := &containers[i].Resources
			own.Requests = firstOf(own.Requests, own.Limits)
			for _, item := range items {
				own.Limits = firstOf(own.Limits, item.Default, item.Max)
				own.Requests = firstOf(own.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
			}
		}
	}
	return pod
}

// firstOf takes each resource from the first list that has it.
func firstOf(lists ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, list := range slices.Backward(lists) {
		maps.Copy(merged, list)
	}
	return merged
}

// checkLimitRanges holds the containers against the bounds that the run leaves. It is not certain, since no dry run confirms it.
func (r *run) checkLimitRanges(ctx context.Context, w *workload) {
	ranges, known := r.afterwards(ctx, limitRanges, w.namespace())
	if !known {
		return
	}
	items := containerLimits(ranges)
	for _, c := range containersOf(withDefaults(w.pod, items)) {
		for name, request := range c.Resources.Requests {
			limit, limited := c.Resources.Limits[name]
			report := func(format string, args ...any) {
				w.report(Admission, "", false, "with the plan's LimitRange, container %q has "+format, append([]any{c.Name}, args...)...)
			}
			if limited && request.Cmp(limit) > 0 {
				report("a %s request of %s, above its limit of %s", name, &request, &limit)
			}
			for _, item := range items {
				if least, set := item.Min[name]; set && request.Cmp(least) < 0 {
					report("a %s request of %s, below the minimum of %s", name, &request, &least)
				}
				if most, set := item.Max[name]; set && limit.Cmp(most) > 0 {
					report("a %s limit of %s, above the maximum of %s", name, &limit, &most)
				}
			}
		}
	}
}
