package forecast

import "testing"

func TestAdmission(t *testing.T) {
	const (
		security = `violates PodSecurity "restricted:latest": runAsNonRoot != true`
		limit    = "maximum cpu usage per Container is 1, but limit is 2"
		denial   = "ValidatingAdmissionPolicy 'rule' with binding 'rule' denied request: no"
		certain  = "certain deployment/web: the cluster refuses its pod: "
		warning  = "warning deployment/web: the cluster refuses its pod: "
	)
	plain, big := web("", "", ""), web("", "", "resources: {limits: {cpu: 2}}")
	level := func(level string) string {
		return object("Namespace", "ns, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	limits := func(item string) string {
		return object("LimitRange", "limits", "spec: {limits: [{type: Container, "+item+"}]}")
	}
	rule := func(spec string) string {
		return object("admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", "rule", "spec: {"+spec+"}")
	}
	ownAccount := web("", "serviceAccountName: web", "") + object("ServiceAccount", "web", "")
	check(t, []scenario{
		{name: "admitted", after: plain},
		{name: "pod security", after: plain, refusal: security, want: []string{certain + security}},
		{name: "with an account that is yet to be made", after: ownAccount, refusal: security, want: []string{certain + security}},
		{name: "the plan lowers the level", before: level("restricted"), after: plain + level("baseline"), refusal: security},
		{name: "the plan keeps the level", before: level("restricted"), after: plain + level("restricted"), refusal: security, want: []string{certain}},
		{name: "the plan sets the level", after: plain + level("restricted"), want: []string{`warning deployment/web: its pod violates PodSecurity "restricted:latest", which the plan sets: allowPrivilegeEscalation`}},
		{name: "a hook may lower the level", refusal: security, want: []string{"certain job/label", warning}, after: plain + runs("Job", "label, annotations: {stage: pre}", "", "", "") +
			object("rbac.authorization.k8s.io/v1 Role", "label", "rules: [{verbs: [patch], resources: [namespaces]}]")},
		{name: "another app brings a webhook", after: plain, beside: object("admissionregistration.k8s.io/v1 MutatingWebhookConfiguration", "m", ""), refusal: security, want: []string{warning}},

		{name: "limit range", after: big, refusal: limit, want: []string{certain + limit}},
		{name: "the plan widens it", before: limits("max: {cpu: 1}"), after: big + limits("max: {cpu: 2}"), refusal: limit},
		{name: "the plan brings a maximum", after: big + limits("max: {cpu: 1}"), want: []string{`warning deployment/web: with the plan's LimitRange, container "main" has a cpu limit of 2, above the maximum of 1`}},
		{name: "the plan brings a minimum", after: big + limits("min: {cpu: 3}"), want: []string{`warning deployment/web: with the plan's LimitRange, container "main" has a cpu request of 2, below the minimum of 3`}},
		{name: "the plan brings a low default", after: web("", "", "resources: {requests: {cpu: 2}}") + limits("default: {cpu: 1}"), want: []string{`warning deployment/web: with the plan's LimitRange, container "main" has a cpu request of 2, above its limit of 1`}},

		{name: "policy", after: plain, others: rule("validations: [{expression: has(object.metadata.labels.team)}]"), refusal: denial, want: []string{certain + denial}},
		{name: "policy that is not readable", after: plain, refusal: denial, want: []string{warning}},
		{name: "policy on who asks", after: plain, others: rule("validations: [{expression: request.userInfo.username == 'x'}]"), refusal: denial, skipped: "pass the policy rule (it depends on who creates the pod)"},
		{name: "policy on the pod's name", after: plain, others: rule("validations: [{expression: object.metadata.name == 'x'}]"), refusal: denial, want: []string{warning}},
		{name: "policy on an account that is yet to be made", after: ownAccount, others: rule("validations: [{expression: object.spec.serviceAccountName != 'default'}]"), refusal: denial},
		{name: "policy whose parameters change", after: plain + object("ConfigMap", "allowed", ""), others: rule("paramKind: {apiVersion: v1, kind: ConfigMap}"), refusal: denial, want: []string{warning}},
		{name: "webhook", after: plain, refusal: `admission webhook "w" denied the request: no`, want: []string{warning + "admission webhook"}},
		{name: "no permission", after: plain, refusal: security, denied: []string{"Pod"}, skipped: "create Pod as a dry run (no permission)"},
	})
}
