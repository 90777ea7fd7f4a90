package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/kapp/filter"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/metadata"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// This file is where kapp's interface meets the engine. It turns the Kapp
// fields of the options into ordinary ones, and no other file of this package reads them.

func (r *request) setExtras() error {
	k := *cmp.Or(r.Kapp, &kapp.Options{})
	r.Kapp = &k
	filters, err := k.Filters(r.now)
	r.extras = extras{
		formerName: cmp.Or(r.RenamedFrom, k.PrevApp), recordLabels: k.RecordLabels, suffixRecordName: k.SuffixedNames,
		noPrune: k.Patch, filtered: filters.Any(), selects: filters.Object, selectsChange: filters.Change, mapNamespace: k.Namespace,
		scopeLabels: k.ScopeLabels, scopeLabelsByDefault: k.ScopeByDefault, updateStrategy: diff.Strategy(k.DefaultUpdateStrategy), startsClientSide: k.Lenient,
		overrideOwnership: k.OverrideOwnership, skipLookup: k.SkipExistingCheck,
		listAllKinds: k.SearchAllKinds, listKnownNamespaces: k.KnownNamespacesOnly,
		deleteChildren: k.ApplyIgnored, awaitChildren: k.WaitIgnored,
		awaitOrphans: k.AwaitOrphans, filterChildren: k.FilterChildren, manifestDiffs: k.ManifestDiffs, pruneUnversioned: k.PruneUnversioned,
		lenient: k.Lenient, ignoreHelm: k.IgnoreHelm, basicReadiness: k.Readiness, ignoreFailingAPIServices: k.IgnoreFailingAPIServices,
	}
	return errors.Join(err, metadata.CheckChoice(names.UpdateStrategy, k.DefaultUpdateStrategy))
}

// rewordMistakes words the loader's errors as kapp's scripts expect them.
func (r *request) rewordMistakes(err error) error {
	if r.lenient {
		return kapp.GroupValidation(err)
	}
	return err
}

func (o PlanOptions) editKapp(edit func(*kapp.Options)) PlanOptions {
	o.Kapp = new(*cmp.Or(o.Kapp, &kapp.Options{}))
	edit(o.Kapp)
	return o
}

func (o PlanOptions) withoutPruning() PlanOptions {
	return o.editKapp(func(k *kapp.Options) { k.Patch = true })
}

// forWholeApp returns the options without what narrows a deploy to a part of the app.
func (o PlanOptions) forWholeApp() PlanOptions {
	return o.editKapp(func(k *kapp.Options) { k.Patch, k.Filter, k.DiffFilter = false, filter.Flags{}, "" })
}

func (o PlanOptions) withPreflightsOf(other PlanOptions) PlanOptions {
	return o.editKapp(func(k *kapp.Options) { k.Preflights = cmp.Or(other.Kapp, k).Preflights })
}

// forSteps returns the options that package clusterapply knows.
func (o ApplyOptions) forSteps() clusterapply.Options {
	k := cmp.Or(o.Kapp, &kapp.ApplyOptions{})
	return clusterapply.Options{
		OnEvent: o.OnEvent, Abort: o.Abort, Concurrency: k.Concurrency,
		WaitTimeout: o.WaitTimeout, ObjectTimeout: k.ObjectTimeout, RetryTimeout: k.RetryTimeout,
		ContinueOnApplyError: k.ContinueOnApplyError, ContinueOnWaitError: k.ContinueOnWaitError,
	}
}

// changesToKeep bounds the ConfigMaps in which kapp keeps the changes of an app.
func (o ApplyOptions) changesToKeep() int {
	return *cmp.Or(cmp.Or(o.Kapp, &kapp.ApplyOptions{}).ChangesToKeep, new(200))
}

func (sc *scope) kappChecks() kapp.Checks {
	return kapp.Checks{Options: *sc.request.Kapp, Client: sc.app.client, Config: sc.config}
}

// Preflight runs the checks that the preflightRules of the input's Config turn on. It writes nothing.
func (p *Plan) Preflight(ctx context.Context) error {
	return p.kappChecks().Preflight(ctx, lists.Map(p.steps, func(step *clusterapply.Step) *diff.Change { return step.Change })...)
}

// describeChange is what the record says of a deploy, where kapp reads it too.
func (p *Plan) describeChange() string { return kapp.Count(p.steps).Description() }
