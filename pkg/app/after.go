package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// This file is what a plan makes of PlanOptions.After: the plans that are applied before it.

// earlierChanges returns the changes of the earlier deploys that have anything to do.
func (r *request) earlierChanges() (changes []*diff.Change) {
	for _, p := range r.After {
		if p.deployment != nil && len(p.steps) > 0 {
			changes = append(changes, p.deployment.changes...)
		}
	}
	return changes
}

// earlierManifests returns what the earlier deploys write.
func (r *request) earlierManifests() (manifests []*resources.Object) {
	for _, change := range r.earlierChanges() {
		if change.Op != diff.Noop {
			manifests = append(manifests, change.Desired)
		}
	}
	return manifests
}

// comingNamespaces returns the Namespaces that CreateNamespace makes for this plan and the earlier ones.
func (sc *scope) comingNamespaces() []*resources.Object {
	namespaces := slices.Clone(sc.newNamespaces)
	for _, p := range sc.request.After {
		if p.scope != nil {
			namespaces = append(namespaces, p.newNamespaces...)
		}
	}
	return namespaces
}

// earlierDeletes returns the objects that the earlier plans delete, with the records of deleted apps.
func (r *request) earlierDeletes() (deleted []*resources.Object) {
	for _, p := range r.After {
		for _, step := range p.steps {
			if step.Op == diff.Delete && step.Strategy != diff.Orphan && step.Live != nil {
				deleted = append(deleted, step.Live)
			}
		}
		if p.scope != nil && p.purpose == toDelete && !p.Partial && p.state.Record.Stored() {
			deleted = append(deleted, p.state.Record.ConfigMap)
		}
	}
	return deleted
}

// markUnadmitted marks the writes that a webhook or policy of an earlier deploy
// will judge. Their dry runs passed only what the cluster has today.
func markUnadmitted(sc *scope, steps []*clusterapply.Step) []*clusterapply.Step {
	for _, o := range sc.request.earlierManifests() {
		if manifest.Kind(o).Group != manifest.AdmissionGroup {
			continue
		}
		rules := manifest.Maps(o.Object, "spec", "matchConstraints", "resourceRules")
		for _, webhook := range manifest.Maps(o.Object, "webhooks") {
			rules = append(rules, manifest.Maps(webhook, "rules")...)
		}
		for _, step := range steps {
			kind, _ := sc.live.kinds.Closest(step.Object().GroupVersionKind())
			if step.Requests() != nil && step.Op != diff.Delete && step.Accuracy == "" && slices.ContainsFunc(rules, func(rule map[string]any) bool {
				return manifest.Lists(rule, "apiGroups", kind.Group) && manifest.Lists(rule, "resources", kind.Resource)
			}) {
				step.Accuracy = diff.Unverified
			}
		}
	}
	return steps
}

// recheck returns the plan to apply now that the earlier ones have run. The server
// can judge all of it by now, and it may do no more than what was approved.
func (p *Plan) recheck(ctx context.Context) (*Plan, error) {
	// What was read ahead for the plan is stale by now, and the writes that follow share no reads at all.
	p.app.client.SetBatch(p.recheckReads)
	defer p.app.client.SetBatch(nil)
	if p.onlyWaits() && len(p.lookups()) == 0 || !slices.ContainsFunc(p.request.After, func(earlier *Plan) bool { return len(earlier.steps) > 0 }) {
		return p, p.checkLookedUpSecrets()
	}
	type rediscovery struct{}
	if _, err := cluster.Once(p.app.client, rediscovery{}, func() (struct{}, error) { return struct{}{}, p.app.connection().Rediscover(ctx) }); err != nil {
		return nil, err
	}
	current, err := p.withCurrentLookups(ctx)
	if err != nil {
		return nil, err
	}
	if err := current.checkLookedUpSecrets(); err != nil || current.input == p.input && p.onlyWaits() {
		return p, err
	}
	r := *p.request
	r.noForecast = true
	// A delete keeps the earlier plans, since the garbage collector may not be done with what they deleted.
	if p.purpose == toDeploy {
		r.After, r.keptInUse = nil, &p.deployment.inUse.kept
	}
	plan, err := current.remake(ctx, r)
	if err != nil {
		return nil, err
	}
	if plan.Refusal != nil {
		return nil, plan.Refusal
	}
	steps := plan.steps
	if current.input != p.input {
		steps = withoutHiddenChanges(steps, p.steps)
	}
	return plan, approve(p.steps, false).check(steps)
}
