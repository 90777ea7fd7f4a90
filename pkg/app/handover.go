package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// HandOver makes the plans of several apps on one cluster agree, and returns them
// in the same order. An object that one would remove and another has in its input is
// left to that one, which needs AdoptFrom to take it. An object in two inputs is an error, unless it is from a chart's crds/.
// A plan may come to follow the one that creates such an object: see [Plan.Follows].
func HandOver(ctx context.Context, plans []*Plan) ([]*Plan, error) {
	plans, err := shareCRDs(ctx, plans)
	if err != nil {
		return nil, err
	}
	wanted, err := wantedObjects(plans)
	if err != nil {
		return nil, err
	}
	if err := checkNewNamespaces(plans, wanted); err != nil {
		return nil, err
	}
	agreed, held := slices.Clone(plans), sync.OnceValue(func() holdings { return findHoldings(plans) })
	var batch *cluster.Batch
	for _, p := range plans {
		if p.scope != nil {
			batch = cmp.Or(batch, p.app.client.NewBatch(ctx))
			p.app.client.SetBatch(batch)
			defer p.app.client.SetBatch(nil)
		}
	}
	err = cluster.Each(plans, func(i int, p *Plan) (err error) {
		var moved []resources.Key
		for _, step := range p.steps {
			if by, found := wanted[step.Object().Key()]; found && by.plan != p && step.Op == diff.Delete {
				moved = append(moved, step.Object().Key())
			}
		}
		if livesOn := p.livesOnIn(wanted); len(moved) > 0 || livesOn {
			r := *p.request
			r.handedOver = slices.Concat(r.handedOver, moved)
			r.NoHooks = r.NoHooks || livesOn
			if agreed[i], err = p.remake(ctx, r); err != nil {
				return err
			}
		}
		used := func(key resources.Key) string { return held().ofOthers(p, key) }
		agreed[i].Refusal = errors.Join(agreed[i].Refusal, guard.SharedContainers(agreed[i].steps, used))
		return nil
	})
	if err == nil {
		err = refuseEmptyVolumes(ctx, agreed)
	}
	if err != nil {
		return nil, err
	}
	shareRechecks(ctx, agreed)
	return agreed, nil
}

func deploysAmong(plans []*Plan) []*Plan {
	return lists.Filter(plans, func(p *Plan) bool { return p.deployment != nil })
}

// livesOnIn reports whether a delete's hooks would act on a workload or a claim that is another app's by then.
// The last revision tells, since an earlier run may have handed the object over already.
func (p *Plan) livesOnIn(wanted map[resources.Key]holding) bool {
	return p.runsDeleteHooks() && slices.ContainsFunc(p.stored, func(o *resources.Object) bool {
		_, taken := wanted[o.Key()]
		return taken && !p.request.isHook(o) && (manifest.RunsPods(o) || manifest.Kind(o) == manifest.PersistentVolumeClaim)
	})
}

func (p *Plan) runsDeleteHooks() bool {
	return p.purpose == toDelete && slices.ContainsFunc(p.steps, func(step *clusterapply.Step) bool { return step.Hook })
}

// holding is an app's use of an object, a Namespace or a kind: by a manifest, or without one by its record.
type holding struct {
	plan     *Plan
	manifest *resources.Object
}

// manifests returns the objects that are the app's after its deploy. A versioned one comes under both its names.
func (p *Plan) manifests() []*resources.Object {
	if p.deployment == nil {
		return nil
	}
	// What crds/ holds may be left to another app, and then has no change.
	manifests := slices.DeleteFunc(slices.Clone(p.deployment.set.objects), p.release.HasCRD)
	return slices.DeleteFunc(append(manifests, manifestsOf(p.deployment.changes)...), manifest.Unowned)
}

func wantedObjects(plans []*Plan) (map[resources.Key]holding, error) {
	wanted := map[resources.Key]holding{}
	var twice refusal.List
	for _, p := range plans {
		for _, o := range p.manifests() {
			first, found := wanted[o.Key()]
			if !found {
				wanted[o.Key()] = holding{p, o}
			} else if first.plan != p && !p.request.overrideOwnership {
				twice.Addf(o.Key(), "%s is in '%s' (%s) and in '%s' (%s)", o, first.plan.App.Name, first.manifest.Source, p.App.Name, o.Source)
			}
		}
	}
	return wanted, slices.Compact(twice.Sorted()).Refuse(refusal.Ownership, "Objects in two apps",
		"An object belongs to one app. Take it out of the other. A chart's crds folder may repeat an object of an app that it needs.")
}

// checkNewNamespaces refuses a race between an app that creates its namespace and one that has it as an object.
func checkNewNamespaces(plans []*Plan, wanted map[resources.Key]holding) error {
	var errs []error
	for _, p := range deploysAmong(plans) {
		for _, namespace := range p.newNamespaces {
			if by, found := wanted[namespace.Key()]; found && !slices.ContainsFunc(p.request.After, func(earlier *Plan) bool { return earlier.App == by.plan.App }) {
				errs = append(errs, refusal.Errorf(refusal.Ownership, "app '%s' would create the namespace %s, which is an object of app '%s': it has to need that app", p.App.Name, namespace.GetName(), by.plan.App.Name))
			}
		}
	}
	return errors.Join(errs...)
}

// holdings has, for each Namespace and kind, a use by each deploy that has any.
type holdings map[resources.Key][]holding

func findHoldings(plans []*Plan) holdings {
	all := holdings{}
	for _, p := range deploysAmong(plans) {
		own := map[resources.Key]*resources.Object{manifest.NamespaceKey(p.App.StateNamespace): nil}
		for _, o := range p.manifests() {
			own[manifest.NamespaceKey(o.GetNamespace())], own[manifest.KindKey(manifest.Kind(o))] = o, o
		}
		for key, o := range own {
			all[key] = append(all[key], holding{p, o})
		}
	}
	return all
}

// ofOthers describes a use by another app than the plan's, or returns nothing.
func (h holdings) ofOthers(p *Plan, key resources.Key) string {
	for _, use := range slices.Backward(h[key]) {
		if use.plan != p && use.manifest == nil {
			return fmt.Sprintf("app '%s' has its record", use.plan.App.Name)
		} else if use.plan != p {
			return fmt.Sprintf("app '%s' has %s", use.plan.App.Name, use.manifest)
		}
	}
	return ""
}

// MovesObjects reports whether the plan removes an object from the app, or takes one from another
// app. Only then, or if it StartsVolumes, can HandOver change it.
func (p *Plan) MovesObjects() bool {
	return p.runsDeleteHooks() || slices.ContainsFunc(p.steps, func(step *clusterapply.Step) bool {
		return step.Op == diff.Delete && !step.Hook || step.Replace || step.Live != nil && step.Op == diff.Update && !ownership(p.scope).Owns(step.Live)
	})
}

// LimitDeletes returns the refusal of plans that together prune more than limit objects. Nil means no limit.
func LimitDeletes(plans []*Plan, limit *int) error {
	if limit != nil && *limit < 0 {
		return negativeMaxDeletes()
	}
	var pruned refusal.List
	for _, p := range plans {
		if p.scope == nil {
			continue
		}
		for _, item := range guard.Pruned(p.steps, p.action()) {
			pruned.Addf(item.Object, "%s, of app '%s'", item.Text, p.App.Name)
		}
	}
	return guard.LimitPrunes(pruned, limit)
}

// shareRechecks lets the deletes that follow every deploy share their reads once more, when their turn has come.
func shareRechecks(ctx context.Context, plans []*Plan) {
	var batch *cluster.Batch
	all := len(deploysAmong(plans))
	for _, p := range plans {
		if p.scope != nil && p.purpose == toDelete && len(deploysAmong(p.request.After)) == all {
			if batch == nil {
				batch = p.app.client.NewBatch(ctx)
			}
			p.recheckReads = batch
		}
	}
}
