package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/guard/forecast"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// scope is what every stage of one plan may read. It is complete before the
// first stage runs, and no stage changes it.
type scope struct {
	basis
	live    *liveObjects
	config  *config.Config
	mode    diff.Mode
	factory *diff.Factory
	// apps lists the cluster's app records, once and only if asked.
	apps           func() (record.Apps, error)
	forecastReader *forecast.Reader

	// settings and recordName are what the record will have after a deploy.
	settings   record.Settings
	recordName string
	// stored holds the last revision's manifests, in a plan that has no input.
	stored []*resources.Object
	// storedErr says why that revision could not be read.
	storedErr error
	// release is set if the input holds a chart.
	release *chartstate.Release
	// newNamespaces are created ahead of the deploy.
	newNamespaces []*resources.Object
}

// newScope also returns the search for the app's objects, which is under way.
func (b basis) newScope(ctx context.Context) (_ *scope, search *liveSearch, err error) {
	if search, b.search = b.search, nil; search == nil {
		search, err = b.app.startSearch(ctx, b.request, b.state)
	}
	return &scope{
		basis: b, mode: diff.Mode(cmp.Or(b.state.Record.Mode, string(diff.LastApplied))),
		apps: sync.OnceValues(func() (record.Apps, error) { return b.app.visibleApps(ctx) }), forecastReader: b.app.newForecastReader(),
	}, search, err
}

// deployScope chooses the mode and the settings of a deploy, and lists the app's objects.
func (b basis) deployScope(ctx context.Context, set *desiredSet) (*scope, error) {
	a, r, s := b.app, b.request, b.state
	if s.Record.Spec.LabelKey == "" {
		return nil, errors.New("to deploy a labelled app, its selector must be a single key=value")
	}
	sc, search, err := b.newScope(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := addsLabels(s.Record, r.recordLabels); err != nil {
		return nil, err
	}
	if sc.newNamespaces, err = a.missingNamespaces(ctx, r, s, set); err != nil {
		return nil, err
	}
	if sc.config, err = a.withMasks(ctx, set.config, s, set.Secrets, set.objects); err != nil {
		return nil, err
	}
	// The list of kinds in a record that kapp wrote may be incomplete, so such an app is searched in full once.
	fromKapp := s.Record.Stored() && s.Record.Mode == ""
	if sc.live, err = search.finish(ctx, set.objects, fromKapp || r.listAllKinds); err != nil {
		return nil, err
	}
	if sc.mode, err = r.mode(s.Record, sc.live); err != nil {
		return nil, err
	}
	sc.recordName, sc.release = a.recordName(r, s, set), set.Release
	sc.settings = record.Settings{Mode: string(sc.mode), FieldManager: r.manager(s.Record), Scoping: r.scoping(s, a.warn)}
	sc.factory = diff.NewFactory(a.stateOf(a.ref).PlanningConnection(s), diff.Options{
		Mode: sc.mode, Config: (*diff.Config)(sc.config), FieldManager: sc.settings.FieldManager, PreviousFieldManager: s.Record.FieldManager,
		LabelKey: s.Record.Spec.LabelKey, LabelValue: s.Record.Spec.LabelValue,
		Force: r.Force, ForceFields: r.ForceFields, YieldFields: r.YieldFields, ReplaceImmutable: r.ReplaceImmutable,
		RemoveEdits: r.RevertEdits || r.showsEdits, ForceEdits: r.RevertEdits,
		UpdateStrategy: r.updateStrategy, DryRunAll: r.DryRunAll, Lenient: r.lenient, Previous: previousManifests(sc), Warn: a.warn,
		ManifestDiffs: r.manifestDiffs, OverrideOwnership: r.overrideOwnership,
		PutsConflict: !r.lenient && !r.asksForClientSide(), Autoscaling: findAutoscalers(sc, set.objects),
	})
	a.secrets.Add(nil, slices.Collect(maps.Values(sc.live.objects)))
	for _, line := range sc.live.describeUnlisted() {
		a.warn(line + "; what cannot be listed is not pruned")
	}
	return sc, nil
}

// storedScope lists the app's objects and reads its last revision, for a plan that has no input.
func (b basis) storedScope(ctx context.Context, allKinds bool) (*scope, error) {
	a, r, s := b.app, b.request, b.state
	sc, search, err := b.newScope(ctx)
	if err != nil {
		return nil, err
	}
	sc.config, sc.stored, sc.storedErr = a.storedSet(ctx, s)
	if sc.live, err = search.finish(ctx, nil, allKinds || r.listAllKinds); err != nil {
		return nil, err
	}
	if sc.config, err = a.withMasks(ctx, sc.config, s, nil, slices.Concat(sc.stored, slices.Collect(maps.Values(sc.live.objects)))); err != nil {
		return nil, err
	}
	if b.purpose == toDelete {
		// A delete follows no stored rule, but what the Config masked when it was deployed stays masked.
		sc.config = config.Default().WithMasksOf(sc.config)
	}
	sc.factory = diff.NewFactory(a.connection(), diff.Options{Mode: sc.mode})
	return sc, nil
}

// storedSet returns the Config and manifests of the last revision, where there is one to read.
func (a *App) storedSet(ctx context.Context, s *state.State) (*config.Config, []*resources.Object, error) {
	revision, err := s.LastRevision(ctx, func(history.Revision) bool { return true })
	if err == nil && revision != nil {
		a.secrets.Add(unstoredValues(*revision), revision.Objects)
		var cfg *config.Config
		if cfg, revision.Objects, err = config.Extract(revision.Objects, func(error) {}); err == nil {
			return cfg, revision.Objects, nil
		}
	}
	if err != nil {
		a.warn.err(err)
	}
	return s.DefaultMasks(), nil, err
}

// recordName returns the name of the record's ConfigMap. It gets a suffix if
// another ConfigMap has or needs the app's name, and keeps one that it has.
func (a *App) recordName(r *request, s *state.State, set *desiredSet) string {
	plain := resources.Key{Namespace: a.ref.StateNamespace, Kind: "ConfigMap", Name: a.ref.Name}
	needed := slices.ContainsFunc(set.objects, func(o *resources.Object) bool { return o.GetName() == plain.Name && o.Key() == plain })
	if needed || s.PlainTaken || r.suffixRecordName || strings.HasSuffix(s.Record.ConfigMap.GetName(), record.Suffix) {
		return a.ref.Name + record.Suffix
	}
	return a.ref.Name
}

// addsLabels reports whether labels would change a record, and leaves it as it is.
func addsLabels(r *record.Record, labels map[string]string) (bool, error) {
	return (&record.Record{ConfigMap: r.ConfigMap.Clone()}).AddLabels(labels)
}

// holdsState reports whether an object is the Namespace of the app's record.
func (sc *scope) holdsState(o *resources.Object) bool {
	return sc.state.Store != nil && o.Key() == manifest.NamespaceKey(sc.app.ref.StateNamespace)
}
