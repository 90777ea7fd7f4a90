package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// TestForecastAgreesWithTheControllers deploys random workloads under random limits, and then looks at which of them
// start. DEPLOYER_TEST_SEEDS=500 tries more; with -v each seed logs its verdict.
func TestForecastAgreesWithTheControllers(t *testing.T) {
	t.Parallel()
	seeds := 10
	_, _ = fmt.Sscan(os.Getenv("DEPLOYER_TEST_SEEDS"), &seeds)
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { tryForecast(t, NewPlain(t), dice{rand.New(rand.NewPCG(uint64(seed), 25))}) })
	}
}

type dice struct{ *rand.Rand }

func (d dice) pick(options ...string) string { return options[d.IntN(len(options))] }

type randomWorkload struct {
	kind, name, strategy, resources string
	replicas                        int
	hardened                        bool
}

func (d dice) workload(name string) randomWorkload {
	w := randomWorkload{name: name, kind: d.pick("Deployment", "Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "Job")}
	if w.kind == "Deployment" {
		w.strategy = d.pick("", "", "type: Recreate", "rollingUpdate: {maxSurge: 0, maxUnavailable: 1}", "rollingUpdate: {maxSurge: 2, maxUnavailable: 0}", "rollingUpdate: {maxUnavailable: 50%}")
	}
	return d.resized(w)
}

func (d dice) resized(w randomWorkload) randomWorkload {
	w.replicas, w.hardened = 1+d.IntN(4), d.IntN(4) > 0
	w.resources = d.pick("", "requests: {cpu: 100m}", "limits: {cpu: 100m}", "requests: {cpu: 100m}, limits: {cpu: 200m}", "limits: {cpu: 200m}", "requests: {cpu: 300m}, limits: {cpu: 300m}")
	return w
}

func (w randomWorkload) manifest(image string) Manifest {
	security := ""
	if w.hardened {
		security = "runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}"
	}
	m := Object("apps/v1", w.kind, w.name).With("spec: {selector: {matchLabels: {app: %s}}}", w.name)
	switch w.kind {
	case "Job":
		m = Job(w.name, image)
	case "Deployment":
		m = m.With("spec: {replicas: %d, strategy: {%s}}", w.replicas, w.strategy)
	case "StatefulSet":
		m = m.With("spec: {replicas: %d, serviceName: none}", w.replicas)
	}
	return m.With("spec: {template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: main, image: %q, resources: {%s}, securityContext: {%s}}]}}}", w.name, image, w.resources, security)
}

// limit sets the namespace's rules. The quota is near to what the namespace uses, where the strategy matters.
func (d dice) limit(e *Env) {
	enforce(e, d.pick("privileged", "baseline", "baseline", "restricted"))
	if item := d.pick("", "", "default: {cpu: 100m}", "default: {cpu: 300m}, defaultRequest: {cpu: 50m}", "max: {cpu: 200m}", "min: {cpu: 150m}"); item != "" {
		e.Create("admin", Object("v1", "LimitRange", "limits").With("spec: {limits: [{type: Container, %s}]}", item))
	}
	pods := len(e.List("pod")) + d.IntN(4)
	cpu := fmt.Sprintf("%dm", pods*(100+50*d.IntN(3)))
	hard := d.pick(fmt.Sprint("pods: ", pods), fmt.Sprint("pods: ", pods), "requests.cpu: "+cpu, "limits.cpu: "+cpu, "")
	e.Create("admin", Object("v1", "ResourceQuota", "quota").With("spec: {hard: {%s}, scopes: [%s]}", cmp.Or(hard, "pods: 100"), d.pick("", "", "", "NotTerminating", "NotBestEffort", "Terminating")))
	e.Eventually("the quota to be counted", func() bool { return e.Field("resourcequota/quota", ".status.used") != "" })
}

func tryForecast(t *testing.T, e *Env, d dice) {
	var before, after Manifest
	var workloads []randomWorkload
	for _, name := range []string{"a", "b", "c"}[:1+d.IntN(5)/3+d.IntN(5)/4] {
		w, image := d.workload(name), "new"
		if w.kind != "Job" && d.IntN(4) > 0 {
			before += w.manifest("old")
			switch d.IntN(3) {
			case 0:
				w = d.resized(w)
			case 1:
				w.replicas, image = d.IntN(6), "old"
			}
		}
		workloads, after = append(workloads, w), after+w.manifest(image)
	}
	mode := d.pick("--ssa", "--ssa", "--ssa=false", "--diff-against-last-applied=false")
	e.AwaitField("serviceaccount/default", ".metadata.name", "default")
	if before != "" {
		e.Deploy(before, mode)
	}
	d.limit(e)
	forecast := forecastIn(t, e.Deploy(after, mode, "--ignore-forecast", "--wait=false", "-o", "json"))

	// The forecast takes the kindest order of events. One workload has no other, so it must start if nothing is foreseen.
	stuck := awaitRollouts(e, workloads, len(workloads) == 1 && len(forecast) == 0)
	for _, o := range forecast {
		_, name, _ := strings.Cut(o.Workload, "/")
		if shared := strings.Contains(o.Message, "together with"); o.Certain {
			assert.True(t, slices.Contains(stuck, name) || shared && len(stuck) > 0, "%+v has started:\n%s\nafter:\n%s", o, before, after)
		}
	}
	foreseen := "nothing"
	if len(forecast) > 0 {
		surest := forecast[max(slices.IndexFunc(forecast, func(o obstacle) bool { return o.Certain }), 0)]
		foreseen = fmt.Sprintf("%s certain=%t", surest.Cause, surest.Certain)
	}
	t.Logf("verdict: foreseen %s, stuck=%t", foreseen, len(stuck) > 0)
}

// awaitRollouts returns the names of the workloads that are stuck: their controller has tried, and no pod has changed for a while.
func awaitRollouts(e *Env, workloads []randomWorkload, mustStart bool) (stuck []string) {
	var state string
	var since time.Time
	e.Eventually("the rollouts to end or to stop", func() bool {
		stuck = nil
		now := ""
		for _, w := range workloads {
			o := e.Get(strings.ToLower(w.kind) + "/" + w.name)
			if now += o.GetResourceVersion(); rolledOut(o, int64(w.replicas)) {
				continue
			}
			if stuck = append(stuck, w.name); mustStart || !hasTried(o) {
				return false
			}
		}
		for _, pod := range e.List("pod") {
			now += pod.GetResourceVersion()
		}
		if now != state {
			state, since = now, time.Now()
		}
		return len(stuck) == 0 || time.Since(since) > 1500*time.Millisecond
	})
	return stuck
}

// hasTried reports whether a controller has worked on the newest spec. Its events can come minutes later.
func hasTried(o *unstructured.Unstructured) bool {
	status, _, _ := unstructured.NestedMap(o.Object, "status")
	if o.GetKind() == "Job" {
		return status["startTime"] != nil
	}
	return status["observedGeneration"] == o.GetGeneration() && (o.GetKind() != "Deployment" || strings.Contains(fmt.Sprint(status["conditions"]), "FailedCreate"))
}

func rolledOut(o *unstructured.Unstructured, replicas int64) bool {
	status := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(o.Object, "status", field)
		return n
	}
	switch {
	case o.GetKind() == "Job":
		return status("succeeded") > 0
	case status("observedGeneration") < o.GetGeneration():
		return false
	case o.GetKind() == "DaemonSet":
		wanted := status("desiredNumberScheduled")
		return status("updatedNumberScheduled") == wanted && status("numberReady") == wanted
	}
	return status("replicas") == replicas && status("updatedReplicas") == replicas && status("readyReplicas") == replicas
}
