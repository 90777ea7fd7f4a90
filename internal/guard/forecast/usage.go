package forecast

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
)

// This file is what a ResourceQuota charges for one pod.

func usageOf(pod *corev1.Pod) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	usage := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	for name, amount := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
		if usage["requests."+name] = amount; !strings.Contains(string(name), "/") {
			usage[name] = amount
		}
	}
	for name, amount := range podresource.PodLimits(pod, podresource.PodResourcesOptions{}) {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
			usage["limits."+name] = amount
		}
	}
	return usage
}

// inScope is false for a scope that is not known here.
func inScope(spec corev1.ResourceQuotaSpec, pod *corev1.Pod) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, name := range spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if spec.ScopeSelector != nil {
		scopes = append(scopes, spec.ScopeSelector.MatchExpressions...)
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !matchesScope(scope, pod) })
}

func matchesScope(scope corev1.ScopedResourceSelectorRequirement, pod *corev1.Pod) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		own := podresource.PodResourcesOptions{ExcludeOverhead: true}
		requests, limits := podresource.PodRequests(pod, own), podresource.PodLimits(pod, own)
		bestEffort := requests.Cpu().IsZero() && requests.Memory().IsZero() && limits.Cpu().IsZero() && limits.Memory().IsZero()
		return bestEffort == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		class := pod.Spec.PriorityClassName
		if scope.Operator == corev1.ScopeSelectorOpIn || scope.Operator == corev1.ScopeSelectorOpNotIn {
			return slices.Contains(scope.Values, class) == (scope.Operator == corev1.ScopeSelectorOpIn)
		}
		return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
	}
	return false
}

// unspecified returns a container that a quota on a resource refuses for not stating its amount, or nothing.
func unspecified(pod *corev1.Pod, name corev1.ResourceName) string {
	limit := strings.HasPrefix(string(name), "limits.")
	name = corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(string(name), "limits."), "requests."))
	if name != corev1.ResourceCPU && name != corev1.ResourceMemory || pod.Spec.Resources != nil {
		return ""
	}
	for _, c := range containersOf(pod) {
		_, requested := c.Resources.Requests[name]
		if _, limited := c.Resources.Limits[name]; limit && !limited || !limit && !requested {
			return c.Name
		}
	}
	return ""
}

// amount is in thousandths. It is a float only so that no product overflows.
type amount float64

func amountOf(q resource.Quantity) amount { return amount(math.Round(q.AsApproximateFloat64() * 1000)) }

// like writes an amount in the units of a quantity.
func (a amount) like(q resource.Quantity) string {
	if math.Mod(float64(a), 1000) == 0 {
		return resource.NewQuantity(int64(a/1000), q.Format).String()
	}
	return resource.NewMilliQuantity(int64(a), q.Format).String()
}
