package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// HandOver makes the plans of several apps on one cluster agree, and returns them
// in the same order. An object that one would remove and another has in its input is
// left to that one, which needs AdoptFrom to take it. An object in two inputs is an error.
func HandOver(ctx context.Context, plans []*Plan) ([]*Plan, error) {
	wanted, err := wantedObjects(plans)
	if err != nil {
		return nil, err
	}
	if err := checkNewNamespaces(plans, wanted); err != nil {
		return nil, err
	}
	agreed := slices.Clone(plans)
	err = cluster.Each(plans, func(i int, p *Plan) (err error) {
		var moved []resources.Key
		for _, step := range p.steps {
			if by, found := wanted[step.Object().Key()]; found && by.plan != p && step.Op == diff.Delete {
				moved = append(moved, step.Object().Key())
			}
		}
		if len(moved) > 0 {
			r := *p.request
			r.handedOver = slices.Concat(r.handedOver, moved)
			if agreed[i], err = p.remake(ctx, r); err != nil {
				return err
			}
		}
		agreed[i].Refusal = errors.Join(agreed[i].Refusal, guard.SharedContainers(agreed[i].steps, holdings(plans, p)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return agreed, nil
}

type wantedObject struct {
	plan     *Plan
	manifest *resources.Object
}

// manifests returns the objects that are the app's after its deploy. A versioned one comes under both its names.
func (p *Plan) manifests() []*resources.Object {
	if p.deployment == nil {
		return nil
	}
	manifests := slices.Clone(p.deployment.set.objects)
	for _, change := range p.deployment.changes {
		manifests = append(manifests, change.Desired)
	}
	return slices.DeleteFunc(manifests, manifest.Unowned)
}

func wantedObjects(plans []*Plan) (map[resources.Key]wantedObject, error) {
	wanted := map[resources.Key]wantedObject{}
	var lines []string
	for _, p := range plans {
		for _, o := range p.manifests() {
			first, found := wanted[o.Key()]
			if !found {
				wanted[o.Key()] = wantedObject{p, o}
			} else if first.plan != p && !p.request.overrideOwnership {
				lines = append(lines, fmt.Sprintf("%s is in '%s' (%s) and in '%s' (%s)", o, first.plan.App.Name, first.manifest.Source, p.App.Name, o.Source))
			}
		}
	}
	slices.Sort(lines)
	return wanted, guard.Refusal("Objects in two apps", slices.Compact(lines), "An object belongs to one app. Take it out of the other; skipCRDs does that for a chart's crds folder.")
}

// checkNewNamespaces refuses a race between an app that creates its namespace and one that has it as an object.
func checkNewNamespaces(plans []*Plan, wanted map[resources.Key]wantedObject) error {
	var errs []error
	for _, p := range plans {
		if p.deployment == nil {
			continue
		}
		for _, namespace := range p.newNamespaces {
			if by, found := wanted[namespace.Key()]; found && !slices.ContainsFunc(p.request.After, func(earlier *Plan) bool { return earlier.App == by.plan.App }) {
				errs = append(errs, fmt.Errorf("app '%s' would create the namespace %s, which is an object of app '%s': it has to need that app", p.App.Name, namespace.GetName(), by.plan.App.Name))
			}
		}
	}
	return errors.Join(errs...)
}

// holdings returns, for each Namespace and kind that the other deploys use, an example of that use.
func holdings(plans []*Plan, except *Plan) map[resources.Key]string {
	if !slices.ContainsFunc(except.steps, guard.Destroys) {
		return nil
	}
	used := map[resources.Key]string{}
	for _, p := range plans {
		if p == except || p.deployment == nil {
			continue
		}
		used[manifest.NamespaceKey(p.App.StateNamespace)] = fmt.Sprintf("app '%s' has its record", p.App.Name)
		for _, o := range p.manifests() {
			example := fmt.Sprintf("app '%s' has %s", p.App.Name, o)
			used[manifest.NamespaceKey(o.GetNamespace())], used[manifest.KindKey(manifest.Kind(o))] = example, example
		}
	}
	return used
}

// MovesObjects reports whether the plan removes an object from the app, or takes one from another
// app. Only then can HandOver change it.
func (p *Plan) MovesObjects() bool {
	return slices.ContainsFunc(p.steps, func(step *clusterapply.Step) bool {
		return step.Op == diff.Delete && !step.Hook || step.Replace || step.Live != nil && step.Op == diff.Update && !ownership(p.scope).Owns(step.Live)
	})
}

// LimitDeletes returns the refusal of plans that together prune more than limit objects. Nil means no limit.
func LimitDeletes(plans []*Plan, limit *int) error {
	if limit != nil && *limit < 0 {
		return errNegativeMaxDeletes
	}
	var pruned []string
	for _, p := range plans {
		if p.scope == nil {
			continue
		}
		for _, object := range guard.Pruned(p.steps, p.action()) {
			pruned = append(pruned, fmt.Sprintf("%s, of app '%s'", object, p.App.Name))
		}
	}
	return guard.LimitPrunes(pruned, limit)
}
