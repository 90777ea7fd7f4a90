package dependency

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// admission orders the app's webhooks and admission policies around what they check, and around their own server.
func (a *app) admission() []clusterapply.Dependency {
	var all []clusterapply.Dependency
	for _, o := range a.objectsOf(isAdmission) {
		own := a.where(func(step *clusterapply.Step) bool { return step.Object().Key() == o.Key() })
		if len(own) == 1 && deletes(own[0]) {
			all = append(all, a.removedAdmission(own[0])...)
		} else if o.Object["webhooks"] != nil {
			all = append(all, a.stayingWebhooks(o, own)...)
		}
	}
	return all
}

func isAdmission(kind schema.GroupKind) bool { return kind.Group == manifest.AdmissionGroup }

// removedAdmission deletes a webhook or a policy before the changes that it is in the way
// of. A webhook also goes before its server, or it would refuse every request meanwhile.
func (a *app) removedAdmission(removal *clusterapply.Step) []clusterapply.Dependency {
	o := removal.Live
	server := a.webhookServer(o)
	// While a renamed webhook is healthy, the old one stays until the new one is in force.
	renamed := slices.ContainsFunc(a.steps, func(step *clusterapply.Step) bool {
		return step.Op == diff.Create && manifest.Kind(step.Desired) == manifest.Kind(o)
	})
	blocked := a.where(func(step *clusterapply.Step) bool {
		// Not every create is dry-run, so it may be blocked without our knowing.
		return step.RefusedBy(o) || step.Op == diff.Create && !renamed && a.intercepts(o, step.Desired, "CREATE")
	})
	later := a.where(func(step *clusterapply.Step) bool {
		// Removing a finalizer is an update.
		return deletes(step) && (server.Has(step.Live.Key()) || a.intercepts(o, step.Live, "DELETE") || len(step.Live.GetFinalizers()) > 0 && a.intercepts(o, step.Live, "UPDATE"))
	})
	return append(goFirst(removal, blocked, "has to pass it otherwise"), clusterapply.Dependency{First: []*clusterapply.Step{removal}, Then: later})
}

// stayingWebhooks writes a webhook's server first, then its configuration, then what it
// checks. own are the configuration's steps: none if it is unchanged, and two for a repair.
//
// They wait for the server to be written, not to be ready. Many servers become ready only once they have
// put their certificate into the configuration, and a write that meets a starting webhook is retried.
func (a *app) stayingWebhooks(o *resources.Object, own []*clusterapply.Step) []clusterapply.Dependency {
	server := a.webhookServer(o)
	if server.Len() == 0 && slices.ContainsFunc(a.steps, func(step *clusterapply.Step) bool { return step.RefusedBy(o) && step.MetDownWebhook() }) {
		// It is called by URL, and is down. Any of the app's workloads may be its server, so none waits for a write that it does not need.
		server = a.needs(a.workloads)
	}
	serverSteps := a.stepsOf(server, stays)
	checked := a.where(func(step *clusterapply.Step) bool {
		return stays(step) && step.Op != diff.Noop && !server.Has(step.Desired.Key()) && (step.RefusedBy(o) || a.intercepts(o, step.Desired, operation(step)))
	})
	all := []clusterapply.Dependency{{First: serverSteps, Then: checked, OnlyWritten: true}, {First: own, Then: checked}}
	switch {
	case len(own) == 2:
		return append(all, clusterapply.Dependency{First: own[:1], Then: slices.Concat(own[1:], serverSteps)}, clusterapply.Dependency{First: serverSteps, Then: own[1:]})
	case slices.ContainsFunc(serverSteps, func(step *clusterapply.Step) bool { return step.RefusedBy(o) }):
		return append(all, clusterapply.Dependency{First: own, Then: serverSteps})
	}
	return append(all, clusterapply.Dependency{First: serverSteps, Then: own, OnlyWritten: !a.interceptsOwnPods(o, server)})
}

func (a *app) webhookServer(configuration *resources.Object) sets.Set[resources.Key] {
	server := sets.New[resources.Key]()
	for _, webhook := range manifest.Maps(configuration.Object, "webhooks") {
		server = server.Union(a.server(manifest.Map(webhook, "clientConfig", "service")))
	}
	return server
}

func (a *app) interceptsOwnPods(configuration *resources.Object, server sets.Set[resources.Key]) bool {
	return slices.ContainsFunc(a.workloads, func(workload *resources.Object) bool {
		pod := manifest.Empty(manifest.Pod.WithVersion("v1"), workload.GetNamespace(), "")
		pod.SetLabels(podLabels(workload))
		return server.Has(workload.Key()) && !ignoresFailures(configuration) && a.intercepts(configuration, pod, "CREATE")
	})
}

func ignoresFailures(configuration *resources.Object) bool {
	return !slices.ContainsFunc(manifest.Maps(configuration.Object, "webhooks"), func(webhook map[string]any) bool { return webhook["failurePolicy"] != "Ignore" })
}

// BlockingOwnServer returns the keys of the webhook configurations that are down and that, even as
// their manifests have them, would refuse a write to their own server. No order can repair those.
func BlockingOwnServer(steps []*clusterapply.Step, manifests []*resources.Object) sets.Set[resources.Key] {
	keys := sets.New[resources.Key]()
	if !slices.ContainsFunc(steps, (*clusterapply.Step).MetDownWebhook) {
		return keys
	}
	a := newApp(steps, manifests)
	for _, o := range a.objectsOf(isAdmission) {
		blocked := a.stepsOf(a.webhookServer(o), func(step *clusterapply.Step) bool {
			return step.MetDownWebhook() && step.RefusedBy(o) && a.intercepts(o, step.Desired, operation(step))
		})
		if len(blocked) > 0 && !ignoresFailures(o) {
			keys.Insert(o.Key())
		}
	}
	return keys
}
