package forecast

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// namespace is the pods that share some quotas.
type namespace struct {
	*run
	name      string
	workloads []*workload
	// next holds the new pod of each workload that starts one, as admission will leave it.
	next map[*workload]charged
	// running holds the pods that stay unless their workload changes, by that workload.
	running map[resources.Key][]charged
	// newLimits means that the dry runs have met other LimitRanges, and unsure that the amounts may be too high.
	newLimits, unsure bool
}

type charged struct {
	*corev1.Pod
	usage corev1.ResourceList
}

func (c charged) of(quota *corev1.ResourceQuota, name corev1.ResourceName) amount {
	if c.Pod == nil || !inScope(quota.Spec, c.Pod) {
		return 0
	}
	return amountOf(c.usage[name])
}

// checkQuotas reports the rollouts and the claims for which a quota is too small.
func (r *run) checkQuotas(ctx context.Context, workloads, claims []*workload) {
	_ = cluster.Each(lists.GroupBy(slices.Concat(claims, workloads), (*workload).namespace), func(_ int, all []*workload) error {
		isClaim := func(w *workload) bool { return w.kind == manifest.PersistentVolumeClaim }
		n := &namespace{run: r, name: all[0].namespace(), workloads: slices.DeleteFunc(slices.Clone(all), isClaim)}
		if slices.ContainsFunc(n.workloads, (*workload).starts) && len(n.limits(ctx)) > 0 && n.read(ctx) {
			for _, l := range n.limits(ctx) {
				n.checkLimit(ctx, l.quota, l.name, l.enforced)
			}
		}
		n.checkStorage(ctx, slices.DeleteFunc(all, func(w *workload) bool { return !isClaim(w) && !w.makesClaims() }))
		return nil
	})
}

// limit is one resource of a quota. enforced means that the server holds the namespace to no more than that already.
type limit struct {
	quota    *corev1.ResourceQuota
	name     corev1.ResourceName
	enforced bool
}

// limits returns those of the quotas as the run will leave them.
func (n *namespace) limits(ctx context.Context) (all []limit) {
	planned, _ := n.afterwards(ctx, quotas, n.name)
	live, _ := n.list(ctx, cluster.Query{Kind: quotas, Namespace: n.name})
	for _, o := range planned {
		quota, enforced := manifest.As[corev1.ResourceQuota](o.Object), &corev1.ResourceQuota{}
		if i := slices.IndexFunc(live, func(live *resources.Object) bool { return live.Key() == o.Key() }); i >= 0 {
			enforced = manifest.As[corev1.ResourceQuota](live[i].Object)
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			// A new or lower limit holds only once its controller has seen it, and pods may slip in before.
			hard, counted := enforced.Status.Hard[name]
			all = append(all, limit{quota, name, counted && hard.Cmp(quota.Spec.Hard[name]) <= 0 && !n.changesScopes(quota)})
		}
	}
	return all
}

// read finds the pods that run, and those that will. It reports whether it could.
func (n *namespace) read(ctx context.Context) bool {
	ranges, known := n.afterwards(ctx, limitRanges, n.name)
	live, listed := n.list(ctx, cluster.Query{Kind: pods, Namespace: n.name})
	n.next, n.running = map[*workload]charged{}, map[resources.Key][]charged{}
	n.newLimits = n.changesIn(limitRanges.GroupKind(), n.name)
	for _, w := range n.workloads {
		if !w.starts() {
			continue
		}
		pod := withDefaults(w.pod, containerLimits(ranges))
		if w.answer.admitted != nil && !n.newLimits && (!w.answer.altered || w.pod.Spec.PriorityClassName == w.answer.admitted.Spec.PriorityClassName) {
			pod = w.answer.admitted
		}
		n.next[w] = charged{pod, usageOf(pod)}
	}
	for _, o := range live {
		pod := manifest.As[corev1.Pod](o.Object)
		if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		owner := workloadOf(pod)
		n.running[owner] = append(n.running[owner], charged{pod, usageOf(pod)})
	}
	// Of two LimitRanges either may give the defaults.
	n.unsure = len(ranges) > 1 || n.newLimits || n.changesPolicies() || n.othersMayShrink() || slices.ContainsFunc(n.workloads, n.mayNeedLess)
	return known && listed
}

// othersMayShrink reports whether pods may go without a change of their workload: an operator's
// when its object changes, and the surge of a rollout that is under way.
func (n *namespace) othersMayShrink() bool {
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	for _, pods := range n.running {
		if slices.ContainsFunc(pods, func(pod charged) bool { return pod.Labels[hash] != pods[0].Labels[hash] }) {
			return true
		}
	}
	return n.changesAny(func(kind schema.GroupKind) bool { return !manifest.BuiltIn(kind.Group) }, func(c change) bool {
		return c.Before != nil && c.Before.GetNamespace() == n.name && (c.After == nil || !reflect.DeepEqual(c.Before.Object["spec"], c.After.Object["spec"]))
	})
}

// mayNeedLess reports whether a workload may hold less than its rollout says. Nodes come and go, a change
// rule may put a prune first, and a new workload adopts the pods that an earlier one has left behind.
func (n *namespace) mayNeedLess(w *workload) bool {
	if w.Op == diff.Create && !w.completes() {
		selector, err := metav1.LabelSelectorAsSelector(manifest.As[metav1.LabelSelector](manifest.Map(w.stored.Object, "spec", "selector")))
		for owner, pods := range n.running {
			if err == nil && (owner.GroupKind() == manifest.Pod || owner == w.stored.Key()) && selector.Matches(labels.Set(pods[0].Labels)) {
				return true
			}
		}
	}
	return w.unsure || w.kind == manifest.DaemonSet || w.Prune && len(n.running[w.Live.Key()]) > 0
}

// workloadOf returns the key of the workload that a pod belongs to, or its own.
func workloadOf(pod *corev1.Pod) resources.Key {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return manifest.KeyOf(manifest.Pod, pod.Namespace, pod.Name)
	}
	if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
		return manifest.KeyOf(manifest.Deployment, pod.Namespace, name)
	}
	return manifest.KeyOf(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), pod.Namespace, owner.Name)
}

// checkLimit judges one resource of a quota.
func (n *namespace) checkLimit(ctx context.Context, quota *corev1.ResourceQuota, name corev1.ResourceName, enforced bool) {
	var rollouts []*rollout
	var others, most amount
	unclaimed := maps.Clone(n.running)
	for _, w := range n.workloads {
		n.checkSpecified(w, quota, name, enforced)
		r := n.rolloutOf(w, unclaimed[w.Object().Key()], quota, name)
		delete(unclaimed, w.Object().Key())
		rollouts, most = append(rollouts, r), most+max(r.now, r.peak, r.end)
	}
	for _, pod := range slices.Concat(slices.Collect(maps.Values(unclaimed))...) {
		others += pod.of(quota, name)
	}
	limit := quota.Spec.Hard[name]
	if others+most <= amountOf(limit) {
		return
	}
	exact := !slices.ContainsFunc(rollouts, func(r *rollout) bool { return r.first > 0 && !r.exact })
	for _, s := range shortfalls(rollouts, others, amountOf(limit)) {
		// Where several share the blame, the deploy fails only if it waits for all of them.
		awaitedAlike := !slices.ContainsFunc(s.shared, func(r *rollout) bool { return r.awaited() != s.awaited() })
		s.reportQuota(enforced && exact && awaitedAlike && !n.unsure && !n.autoscaled(ctx), "ResourceQuota %q allows %s of %s, and %s", quota.Name, &limit, name, s.describe(limit))
	}
}

func (n *namespace) changesScopes(quota *corev1.ResourceQuota) bool {
	return slices.ContainsFunc(n.changes[manifest.KeyOf(quotas.GroupKind(), n.name, quota.Name)], func(c change) bool {
		if c.Live == nil {
			return true
		}
		before := manifest.As[corev1.ResourceQuota](c.Live.Object).Spec
		return !slices.Equal(before.Scopes, quota.Spec.Scopes) || !reflect.DeepEqual(before.ScopeSelector, quota.Spec.ScopeSelector)
	})
}

func (n *namespace) rolloutOf(w *workload, running []charged, quota *corev1.ResourceQuota, name corev1.ResourceName) *rollout {
	var old []amount
	var ready int
	for _, pod := range running {
		old = append(old, pod.of(quota, name))
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
			ready++
		}
	}
	// Admission may change a pod's size and scope, so only the server's word on them is exact.
	size, counts := n.next[w].of(quota, name), strings.HasSuffix(string(name), "pods")
	exact := n.next[w].Pod == w.answer.admitted || counts && len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil
	if requested, said := requestedIn(w.answer.refusal, quota.Name, name); said && size > 0 && !n.newLimits {
		size, exact = amountOf(requested), true
	}
	r := newRollout(w, size, old, ready)
	r.exact = exact
	return r
}

var exceeded = regexp.MustCompile(`^exceeded quota: (\S+), requested: (\S+), used`)

// requestedIn returns what a quota's refusal says that the pod takes of a resource.
func requestedIn(refusal, quota string, name corev1.ResourceName) (_ resource.Quantity, said bool) {
	if match := exceeded.FindStringSubmatch(refusal); match != nil && match[1] == quota {
		for pair := range strings.SplitSeq(match[2], ",") {
			if text, found := strings.CutPrefix(pair, string(name)+"="); found {
				requested, err := resource.ParseQuantity(text)
				return requested, err == nil
			}
		}
	}
	return resource.Quantity{}, false
}

// checkSpecified reports a pod that a quota refuses because it does not say how much it takes.
func (n *namespace) checkSpecified(w *workload, quota *corev1.ResourceQuota, name corev1.ResourceName, enforced bool) {
	pod := n.next[w].Pod
	if pod == nil || !inScope(quota.Spec, pod) {
		return
	}
	// A pod that got as far as exceeding a quota has been given its amounts by a webhook.
	if container := unspecified(pod, name); container != "" && (!enforced || n.newLimits || !exceeded.MatchString(w.answer.refusal)) {
		confirmed := strings.HasPrefix(w.answer.refusal, "failed quota: "+quota.Name+":")
		w.reportQuota(enforced && confirmed && !n.newLimits && !n.changesPolicies(),
			"ResourceQuota %q needs every container to set %s, and %q does not", quota.Name, name, container)
	}
}

// autoscaled reports whether an autoscaler may change the count of one of the workloads.
func (n *namespace) autoscaled(ctx context.Context) bool {
	targets := func(o *resources.Object) bool {
		name := manifest.String(o.Object, "spec", "scaleTargetRef", "name")
		return slices.ContainsFunc(n.workloads, func(w *workload) bool { return w.Object().GetName() == name })
	}
	live, known := n.list(ctx, cluster.Query{Kind: schema.GroupVersionKind{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"}, Namespace: n.name})
	return !known || slices.ContainsFunc(live, targets) ||
		n.changesAny(func(schema.GroupKind) bool { return true }, func(c change) bool { return targets(c.Object()) })
}

// reportQuota keeps one finding about quotas for a workload: the first certain one, or else the first.
func (w *workload) reportQuota(certain bool, format string, args ...any) {
	if i := slices.IndexFunc(w.findings, func(f Finding) bool { return f.Cause == Quota }); i >= 0 {
		if w.findings[i].Certain || !certain {
			return
		}
		w.findings = slices.Delete(w.findings, i, i+1)
	}
	w.report(Quota, "", certain, format, args...)
}

func (s shortfall) describe(limit resource.Quantity) string {
	needs := s.needs.like(limit)
	switch {
	case len(s.shared) > 0:
		other := s.shared[0].Object()
		with := strings.ToLower(other.GetKind()) + "/" + other.GetName()
		if len(s.shared) > 1 {
			with += fmt.Sprintf(" and %d more", len(s.shared)-1)
		}
		return fmt.Sprintf("the namespace needs %s for its pods together with those of %s", needs, with)
	case s.advanced:
		return fmt.Sprintf("the namespace needs %s for its rollout to end", needs)
	case s.surges:
		return fmt.Sprintf("the namespace needs %s for its first new pod, beside the old ones that its strategy keeps", needs)
	}
	return fmt.Sprintf("the namespace needs %s for its first new pod", needs)
}
