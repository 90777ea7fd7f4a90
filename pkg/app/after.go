package app

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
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
				return ruleLists(rule, "apiGroups", kind.Group) && ruleLists(rule, "resources", kind.Resource)
			}) {
				step.Accuracy = diff.Unverified
			}
		}
	}
	return steps
}

func ruleLists(rule map[string]any, field, name string) bool {
	listed, _, _ := unstructured.NestedStringSlice(rule, field)
	return slices.ContainsFunc(listed, func(item string) bool { return item == name || item == "*" || item == "*/*" })
}

// remake makes a deploy or a delete again from the same manifests, with other options.
func (p *Plan) remake(ctx context.Context, r request) (*Plan, error) {
	s, err := p.app.readState(ctx, r.formerName, r.now)
	if err != nil {
		return nil, err
	}
	if !s.SameAs(p.state) {
		return nil, fmt.Errorf("another deploy has changed app '%s' since the plan was made; run the command again", p.App.Name)
	}
	var plan *Plan
	if p.purpose == toDeploy {
		plan, err = p.app.planSet(ctx, &r, p.deployment.set, s, nil)
	} else {
		plan, err = p.app.planStored(ctx, toDelete, &r, s, planDelete)
	}
	if err == nil {
		plan.exact = p.exact
	}
	return plan, err
}

// recheck returns the plan to apply now that the earlier ones have run. The server
// can judge all of it by now, and it may do no more than what was approved.
func (p *Plan) recheck(ctx context.Context) (*Plan, error) {
	if p.onlyWaits() && len(p.lookups()) == 0 || !slices.ContainsFunc(p.request.After, func(earlier *Plan) bool { return len(earlier.steps) > 0 }) {
		return p, p.checkLookedUpSecrets()
	}
	if p.recheckReads != nil {
		ctx = p.recheckReads.Serve(ctx)
	}
	type rediscovery struct{}
	if _, err := cluster.Once(ctx, p.app.client, rediscovery{}, func() (struct{}, error) { return struct{}{}, p.app.connection().Rediscover(ctx) }); err != nil {
		return nil, err
	}
	current, err := p.withCurrentLookups(ctx)
	if err != nil {
		return nil, err
	}
	if err := current.checkLookedUpSecrets(); err != nil || current == p && p.onlyWaits() {
		return p, err
	}
	r := *p.request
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
	if current != p {
		steps = withoutHiddenChanges(steps, p.steps)
	}
	return plan, guard.Refusal("The app would now do more than was approved", beyondApproval(steps, p.steps), "Nothing of it was written. Run the command again to review it.")
}

func beyondApproval(steps, approved []*clusterapply.Step) (lines []string) {
	reviewed := map[resources.Key]*diff.Change{}
	// A hook's own deletes come with its run.
	counts := func(step *clusterapply.Step) bool {
		return step.Op != diff.Noop && step.Op != diff.Exists && (step.Op != diff.Delete || !step.Hook)
	}
	for _, step := range approved {
		if counts(step) {
			reviewed[step.Object().Key()] = step.Change
		}
	}
	for _, step := range steps {
		switch before := reviewed[step.Object().Key()]; {
		case !counts(step), step.OwnershipOnly && before == nil && len(step.Conflicts) == 0:
		case before == nil:
			lines = append(lines, fmt.Sprintf("%s now needs a change that the plan lacks: %s", step.Object(), step.Op))
		case step.Exceeds(before) != "":
			lines = append(lines, fmt.Sprintf("%s: %s", step.Object(), step.Exceeds(before)))
		}
	}
	return lines
}
