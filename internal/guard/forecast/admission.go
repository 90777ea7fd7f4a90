package forecast

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podsecurity "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

var (
	byQuota      = regexp.MustCompile(`^(?:exceeded|failed) quota: ([^,:]+)`)
	byLimitRange = regexp.MustCompile(` (usage|ratio) per (Container|Pod) is |must be less than or equal to \S+ limit`)
	byPolicy     = regexp.MustCompile(`^ValidatingAdmissionPolicy '(.*?)'`)

	// These match what the dry run has otherwise than a controller's request: who asks, what only the controller fills in, and what answer.altered stands for.
	aboutUser       = regexp.MustCompile(`userInfo|authorizer`)
	aboutController = regexp.MustCompile(`metadata\.name\b|generateName|ownerReferences|-hash|job-name|controller-uid|pod-name|pod-index|hostname|subdomain|tolerations|affinity`)
	aboutAltered    = regexp.MustCompile(`(?i)service.?account|priority`)

	// policyGroups are the API groups of the engines whose objects are policies.
	policyGroups = regexp.MustCompile(`(^|\.)(admissionregistration\.k8s\.io|kyverno\.io|gatekeeper\.sh|kubewarden\.io)$`)
)

// checkAdmission reports a pod that the server would refuse, but for a quota's refusal. Where the run changes
// a namespace's Pod Security level or its LimitRanges, the dry run has met the old ones, and the new ones are applied here.
func (r *run) checkAdmission(ctx context.Context, w *workload) {
	w.answer = r.ask(ctx, w)
	level, newLevel := r.newPodSecurity(w.namespace())
	newLimits := r.changesIn(limitRanges.GroupKind(), w.namespace())
	if newLevel {
		checkPodSecurity(w, level)
	}
	if newLimits {
		r.checkLimitRanges(ctx, w)
	}

	refusal, certain := w.answer.refusal, !r.changesPolicies()
	switch {
	case refusal == "", byQuota.MatchString(refusal):
		return
	case strings.HasPrefix(refusal, "violates PodSecurity"):
		// Some charts have a hook that labels their namespace.
		relabels := func(change, *corev1.Pod) bool { return r.grantsWrite(w, manifest.NamespaceKey(w.namespace())) }
		if certain = certain && !r.anyJob(w, relabels); newLevel {
			return
		}
	case byPolicy.MatchString(refusal):
		applies, firm := r.judgePolicy(ctx, w, byPolicy.FindStringSubmatch(refusal)[1])
		if certain = certain && firm && !newLimits; !applies {
			return
		}
	case byLimitRange.MatchString(refusal) && !strings.HasPrefix(refusal, "admission webhook"):
		if newLimits {
			return
		}
	case w.answer.altered && aboutAltered.MatchString(refusal):
		return
	default:
		// A webhook's rules cannot be read, and it may admit from a controller what it refuses from this user.
		certain = false
	}
	w.report(Admission, "", certain, "the cluster refuses its pod: %s", refusal)
}

// changesPolicies reports whether the run changes anything that may admit or mutate a pod.
func (r *run) changesPolicies() bool {
	return r.changesAny(func(kind schema.GroupKind) bool { return policyGroups.MatchString(kind.Group) }, func(change) bool { return true })
}

// judgePolicy reads the ValidatingAdmissionPolicy that has refused a dry run. It tells whether the
// refusal may apply to the controller's pod too, and whether that is firm.
func (r *run) judgePolicy(ctx context.Context, w *workload, name string) (applies, firm bool) {
	o, _ := r.get(ctx, resources.Key{Group: manifest.AdmissionGroup, Kind: "ValidatingAdmissionPolicy", Name: name})
	if o == nil {
		return !w.answer.altered || !aboutAltered.MatchString(w.answer.refusal), false
	}
	rules, _ := json.Marshal(o.Object["spec"])
	if aboutUser.Match(rules) {
		r.skip("pass the policy "+name, errors.New("it depends on who creates the pod"))
		return false, false
	}
	parameters := manifest.Map(o.Object, "spec", "paramKind")
	kind := schema.FromAPIVersionAndKind(manifest.String(parameters, "apiVersion"), manifest.String(parameters, "kind")).GroupKind()
	return !w.answer.altered || !aboutAltered.Match(rules),
		!aboutController.Match(rules) && r.byKind[kind] == nil && r.changes[manifest.NamespaceKey(w.namespace())] == nil
}

// newPodSecurity returns the level that a namespace will enforce, if the run changes that.
func (r *run) newPodSecurity(namespace string) (level podsecurity.LevelVersion, changed bool) {
	enforced := func(o *resources.Object) podsecurity.LevelVersion {
		defaults := podsecurity.Policy{Enforce: podsecurity.LevelVersion{Level: podsecurity.LevelPrivileged, Version: podsecurity.LatestVersion()}}
		if o == nil {
			return defaults.Enforce
		}
		labelled, _ := podsecurity.PolicyToEvaluate(o.GetLabels(), defaults)
		return labelled.Enforce
	}
	label := func(o *resources.Object) bool { return o != nil && manifest.HasLabel(o, podsecurity.EnforceLevelLabel) }
	for _, c := range r.changes[manifest.NamespaceKey(namespace)] {
		// Without the label the cluster's default holds, which may be any level.
		level = enforced(c.result())
		changed = changed || level != enforced(c.Live) || label(c.result()) != label(c.Live)
	}
	return level, changed
}

// checkPodSecurity runs the server's own checks. It is not certain, since the cluster may exempt or mutate the pod.
func checkPodSecurity(w *workload, level podsecurity.LevelVersion) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		return
	}
	if result := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &w.pod.ObjectMeta, &w.pod.Spec)); !result.Allowed {
		w.report(Admission, "", false, "its pod violates PodSecurity %q, which the plan sets: %s", level.String(), result.ForbiddenDetail())
	}
}
