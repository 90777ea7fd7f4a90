package forecast

import (
	"fmt"
	"strings"
	"testing"
)

func TestQuota(t *testing.T) {
	quota := func(hard, scopes string) string {
		return object("ResourceQuota", "q", fmt.Sprintf("spec: {hard: {%[1]s}, scopes: [%s]}, status: {hard: {%[1]s}}", hard, scopes))
	}
	cpu := func(n int) string { return quota(fmt.Sprint("requests.cpu: ", n), "") }
	takes := func(n int) string { return fmt.Sprintf("resources: {requests: {cpu: %d}}", n) }
	// pods returns ready pods of one CPU each.
	pods := func(kind, owner string, count int) (all string) {
		for i := range count {
			all += object("Pod", fmt.Sprintf("%s-%d, labels: {pod-template-hash: h}, ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %[1]s, controller: true}]", owner, i, kind),
				"spec: {restartPolicy: Always, containers: [{"+takes(1)+"}]}, status: {conditions: [{type: Ready, status: 'True'}]}")
		}
		return all
	}
	next := func(spec string, size int) string { return web("replicas: 2, "+spec, "", "image: new, "+takes(size)) }
	old, running := web("replicas: 2", "", takes(1)), pods("ReplicaSet", "web-h", 2)
	api := func(spec, image string) string {
		return runs("Deployment", "api", spec, "", "image: "+image+", "+takes(1))
	}
	says := func(level string, limit, needs int, what string) []string {
		return []string{fmt.Sprintf(`%s deployment/web: ResourceQuota "q" allows %d of requests.cpu, and the namespace needs %d for its %s`, level, limit, needs, what)}
	}
	defaults := object("LimitRange", "limits", "spec: {limits: [{type: Container, default: {cpu: 2}}]}")
	check(t, []scenario{
		{name: "new, and fits", after: old, others: cpu(2)},
		{name: "new, and one pod too many", after: old, others: cpu(1), want: says("certain", 1, 2, "rollout to end")},
		{name: "others fill it", after: old, others: cpu(2) + pods("StatefulSet", "db", 2), want: says("certain", 2, 3, "first new pod")},
		{name: "others will end", after: old, others: cpu(2) + strings.ReplaceAll(pods("Job", "batch", 2), "Always", "Never")},
		{name: "no room to surge", before: old, after: next("", 1), others: cpu(2) + running, want: says("certain", 2, 3, "first new pod, beside the old ones")},
		{name: "room for one", before: old, after: next("", 1), others: cpu(3) + running},
		{name: "recreate", before: old, after: next("strategy: {type: Recreate}", 1), others: cpu(2) + running},
		{name: "one may be unavailable", before: old, after: next("strategy: {rollingUpdate: {maxUnavailable: 1}}", 1), others: cpu(2) + running},
		{name: "stops at the last pod", before: old, after: next("", 2), others: cpu(4) + running, want: says("certain", 4, 5, "rollout to end")},
		{name: "a StatefulSet needs no surge", before: runs("StatefulSet", "db", "replicas: 2", "", takes(1)), after: runs("StatefulSet", "db", "replicas: 2", "", "image: new, "+takes(1)), others: cpu(2) + pods("StatefulSet", "db", 2)},
		{name: "scaled up", before: old, after: web("replicas: 4", "", takes(1)), others: cpu(3) + running, want: says("certain", 3, 4, "rollout to end")},
		{name: "another makes room", before: old + api("", "a"), after: next("", 1) + api("replicas: 0", "a"), others: cpu(3) + running + pods("ReplicaSet", "api-h", 1)},
		{name: "each waits for the other", before: old + api("", "a"), after: next("", 1) + api("", "b"), others: cpu(3) + running + pods("ReplicaSet", "api-h", 1), want: []string{"certain deployment/api", "certain deployment/web"}},
		{name: "a prune comes too late", before: api("", "a"), after: old, others: cpu(2) + pods("ReplicaSet", "api-h", 1), want: says("warning", 2, 3, "rollout to end")},
		{name: "a hook runs before room is made", before: old, after: web("replicas: 0", "", takes(1)) + runs("Job", "setup, annotations: {stage: pre}", "", "", takes(1)), others: cpu(2) + running, want: []string{"certain job/setup"}},
		{name: "shared with another app", after: old, beside: api("", "a"), others: cpu(2), want: says("certain", 2, 3, "pods together with those of deployment/api")},
		{name: "after a needed app", after: old, needed: api("", "a"), others: cpu(2), want: says("certain", 2, 3, "rollout to end")},
		{name: "autoscaled", after: old, others: cpu(1) + object("autoscaling/v2 HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {name: web}}"), want: says("warning", 1, 2, "rollout to end")},

		{name: "the plan raises it", before: cpu(1), after: old + cpu(2)},
		{name: "another app raises it", after: old, others: cpu(1), beside: cpu(2)},
		{name: "the plan lowers it", before: cpu(2), after: old + cpu(1), want: says("warning", 1, 2, "rollout to end")},
		{name: "the plan's defaults count", after: web("", "", "") + defaults, others: cpu(1), want: says("warning", 1, 2, "first new pod")},
		{name: "the server knows the size", after: web("", "", takes(1)), others: cpu(2), refusal: "exceeded quota: q, requested: requests.cpu=3, used: requests.cpu=0, limited: requests.cpu=2", want: says("certain", 2, 3, "first new pod")},
		{name: "no request", after: web("", "", ""), others: cpu(2), refusal: "failed quota: q: must specify requests.cpu for: main", want: []string{`certain deployment/web: ResourceQuota "q" needs every container to set requests.cpu, and "main" does not`}},
		{name: "in scope", after: old, others: quota("pods: 1", "NotBestEffort"), want: []string{`certain deployment/web: ResourceQuota "q" allows 1 of pods`}},
		{name: "out of scope", after: old, others: quota("pods: 1", "BestEffort")},
		{name: "of another priority", after: old, others: quota("pods: 1", "PriorityClass")},
		{name: "no permission", after: old, others: cpu(1), denied: []string{"ResourceQuota"}, skipped: "list ResourceQuota (no permission)"},
	})
}
