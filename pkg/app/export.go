package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Export is the plan that hands an app to Helm.
type Export struct {
	App Ref
	// Release is the release's name. Its namespace is the app's.
	Release string
	// Chart is the chart's name and version, and Revision the number of the current revision.
	Chart    string
	Revision int
	// Revisions counts those that Helm gets.
	Revisions int
	// Objects are those whose metadata changes.
	Objects []resources.Key
	// Remarks tell what Helm will do otherwise than the app did.
	Remarks []string
	// Done means that the app is gone and Helm has the release, so that Apply has nothing to do.
	Done bool

	app      *App
	state    *state.State
	handover helm.Handover
	objects  []helm.Handed
	// earlier are the records that Helm has had of the app, of which visible are yet to be set aside.
	earlier, visible []*resources.Object
	// records are those to write, newest first.
	records []*resources.Object
}

// PlanExport plans to make the app an ordinary Helm release, in place, and to forget the app. from is
// a *chart.Source, which may be empty. Of the options only ReleaseName counts, to find a release that was exported before.
func (a *App) PlanExport(ctx context.Context, from source.HelmExporter, options PlanOptions) (_ *Export, err error) {
	defer func() { err = a.redactError(err) }()
	x := &Export{App: a.ref, Release: cmp.Or(options.ReleaseName, a.ref.Name), app: a}
	b, err := a.existing(ctx, toWait, PlanOptions{})
	if errors.Is(err, ErrNotFound) {
		visible, listErr := helm.ListVisible(ctx, a.client, helmstore.Release{Namespace: a.ref.Namespace})
		x.Release = cmp.Or(options.ReleaseName, helm.ExportedAs(visible, a.ref.Name), a.ref.Name)
		if !slices.ContainsFunc(visible, func(o *resources.Object) bool { return helmstore.ReleaseOf(o).Name == x.Release }) {
			return nil, cmp.Or(listErr, err)
		}
		x.Done, x.Remarks = true, []string{"it is a Helm release already, and is left as it is"}
		return x, nil
	} else if err != nil {
		return nil, err
	}
	own := b.state.Record
	if x.state, x.Release = b.state, cmp.Or(own.ReleaseName, a.ref.Name); own.Export == record.ExportWritten {
		_ = json.Unmarshal([]byte(manifest.String(own.ConfigMap.Object, "data", remarksKey)), &x.Remarks) // the export can end without them
		x.Remarks = append(x.Remarks, "Helm has the release already; what is left of the app's state is deleted")
		return x, nil
	}
	x.handover = helm.Handover{
		Release:  helmstore.Release{Namespace: a.ref.Namespace, Name: x.Release},
		LabelKey: own.Spec.LabelKey, LabelValue: own.Spec.LabelValue, FieldManager: b.request.manager(own),
	}
	sc, err := b.storedScope(ctx, false)
	if err == nil {
		err = x.plan(ctx, sc, from)
	}
	if err != nil {
		return nil, err
	}
	for i, remark := range x.Remarks {
		x.Remarks[i] = a.Redact(remark)
	}
	return x, nil
}

// Apply carries the export out. If it is cut short, a new one completes it. Of the options only LockTimeout counts.
func (x *Export) Apply(ctx context.Context, options ApplyOptions) (err error) {
	if x.Done {
		return nil
	}
	a := x.app
	defer func() { err = a.redactError(err) }()
	held, ctx, err := a.stateOf(a.ref).Lock(ctx, x.state, state.LockOptions{Account: a.user(), Timeout: options.LockTimeout, IfGone: a.notFound()}, state.NoEdit)
	if err != nil {
		return err
	}
	s := &session{Session: held, app: a, options: options}
	defer func() { err = cmp.Or(err, s.Release(ctx, state.NoEdit)) }()
	if s.Later != nil && !s.Later.SameAs(x.state) {
		return refusal.Errorf(refusal.Stale, "another deploy has changed app '%s' since the plan was made; run the command again", a.ref.Name)
	}
	if x.state.Record.Export != record.ExportWritten {
		if err := x.handOver(ctx, s); err != nil {
			return err
		}
	}
	return s.Delete(ctx, x.state)
}

// handOver lets Helm see the release only once all objects are Helm's.
func (x *Export) handOver(ctx context.Context, s *session) error {
	if err := s.DropOtherCopy(ctx); err != nil {
		return err
	}
	if err := s.setAside(ctx, x.visible); err != nil {
		return err
	}
	if err := s.Update(ctx, func(r *record.Record) { r.Export = record.ExportBegun }); err != nil {
		return err
	}
	if err := x.write(ctx, s.Client, false); err != nil {
		return fmt.Errorf("%w\nThe export is unfinished; run it again.", err)
	}
	return s.Update(ctx, func(r *record.Record) {
		remarks, _ := json.Marshal(x.Remarks)
		r.Export, manifest.EnsureMap(r.ConfigMap.Object, "data")[remarksKey] = record.ExportWritten, string(remarks)
	})
}

// remarksKey keeps an export's remarks in the record, for a second run that finds the revisions gone.
const remarksKey = "exportRemarks"

func (x *Export) write(ctx context.Context, client *cluster.Client, dryRun bool) error {
	if err := cluster.Each(x.objects, func(_ int, o helm.Handed) error { return x.handover.Write(ctx, client, o, dryRun) }); err != nil {
		return err
	}
	for _, r := range x.records {
		replacing := slices.ContainsFunc(x.earlier, func(o *resources.Object) bool { return o.Key() == r.Key() })
		if err := helm.WriteRecord(ctx, client, r, replacing, dryRun); err != nil {
			return err
		}
	}
	return nil
}

// checkNotExporting refuses to change an app that is partly Helm's, unless the plan takes the objects back or touches none.
func (b basis) checkNotExporting() error {
	stage, r := b.state.Record.Export, b.request
	if stage == "" || b.purpose == toWait || r.Orphan || stage == record.ExportBegun && r.Adopt && b.input != nil {
		return nil
	}
	return refusal.Errorf(refusal.Ownership, "the export of app '%s' to Helm is unfinished; complete it with %s", b.app.ref.Name, option.Export.String())
}
