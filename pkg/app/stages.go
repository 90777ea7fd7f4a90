package app

import (
	"context"
	"errors"
	"slices"
)

// Every plan is a list of stages. A stage takes the plan's scope, which it only
// reads, and the values of earlier stages; it returns values and writes nothing.

// planDeploy plans a deploy, a rollback or a drift check. They differ in where the
// desired set comes from: see source.go.
func planDeploy(ctx context.Context, sc *scope, set *desiredSet) (*Plan, error) {
	set, err := withoutMovedOut(ctx, sc, set)
	if err != nil {
		return nil, err
	}
	input, err := prepareManifests(sc, keepClaimSizes(sc, set))
	if err != nil {
		return nil, err
	}
	input, crdRemarks, err := leaveOthersCRDs(ctx, sc, input)
	if err != nil {
		return nil, err
	}
	versions, err := nameVersions(ctx, sc, input.objects)
	if err != nil {
		return nil, err
	}
	defer readAheadForForecast(ctx, sc, versions.Objects)()
	changeSet := newChangeSet(sc, versions.Objects, input.hooks)
	objects, err := computeChanges(ctx, sc, changeSet, versions, versions.Objects)
	if err != nil {
		return nil, err
	}
	selected := selectChanges(ctx, sc, objects, input.leftOut)
	prunes, err := withoutObjectsOfCopies(sc, computePrunes(ctx, sc, input, versions, selected.leftOut))
	if err != nil {
		return nil, err
	}
	prunes, inUse, err := withoutObjectsInUse(ctx, sc, prunes, selected.changes, input.hooks)
	if err != nil {
		return nil, err
	}
	steps, err := addSupportingSteps(ctx, sc, slices.Concat(selected.steps, prunes), selected.changes)
	if err != nil {
		return nil, err
	}
	revision, err := describeRevision(ctx, sc, set, selected.leftOut, steps)
	if err != nil {
		return nil, err
	}
	steps, hookObjects, err := addHooks(ctx, sc, changeSet, versions, input.hooks, dueAction(sc, steps, revision, objects.takesOver), steps)
	if err != nil {
		return nil, err
	}
	plan, err := orderAndMask(sc, markUnadmitted(sc, steps), findDependencies(sc, steps, objects.changes)...)
	if err != nil {
		return nil, err
	}
	all := selected.objectChanges.plus(hookObjects)
	plan.describe(&deployment{set: set, objectChanges: all, newRevision: revision, inUse: inUse, masks: describeMasks(sc, set)}, countUnchanged(selected, steps), crdRemarks)
	records, err := findHelmRecords(ctx, sc, set)
	if err != nil {
		return nil, err
	}
	plan.helmRecords, plan.Remarks = records.visible, append(plan.Remarks, records.remarks...)
	refusal, err := checkGuards(ctx, sc, steps, all, inUse.kept...)
	plan.Refusal = errors.Join(records.refusal, refusal)
	return plan, err
}

func planDelete(ctx context.Context, sc *scope) (*Plan, error) {
	steps, partial := computeDeletes(ctx, sc, sc.live.sorted())
	steps, err := withoutObjectsOfCopies(sc, steps)
	if err != nil {
		return nil, err
	}
	steps, hookObjects, err := addDeleteHooks(ctx, sc, steps, partial)
	if err != nil {
		return nil, err
	}
	plan, err := orderAndMask(sc, steps, findDependencies(sc, steps, nil)...)
	if err != nil {
		return nil, err
	}
	plan.Partial = partial
	plan.Refusal, err = checkGuards(ctx, sc, steps, hookObjects)
	return plan, err
}

func planRestart(ctx context.Context, sc *scope) (*Plan, error) {
	if err := checkRulesAreKnown(sc); err != nil {
		return nil, err
	}
	warnOfUnlisted(sc)
	return orderAndMask(sc, computeRestarts(ctx, sc, deployedObjects(sc)))
}

func planStatus(ctx context.Context, sc *scope) (*Plan, error) {
	if err := checkStatusIsKnown(sc); err != nil {
		return nil, err
	}
	return orderAndMask(sc, slices.Concat(computeWaits(ctx, sc, deployedObjects(sc)), findMissing(sc)))
}
