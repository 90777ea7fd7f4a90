package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// plan fills in the export, and tries its writes as dry runs.
func (x *Export) plan(ctx context.Context, sc *scope, from source.HelmExporter) error {
	if unlisted := sc.live.describeUnlisted(); len(unlisted) > 0 {
		return refusal.Errorf(refusal.Unreadable, "%s", strings.Join(unlisted, "\n"))
	}
	revisions, err := revisionsForHelm(ctx, sc)
	if err == nil {
		err = x.findEarlier(ctx, sc)
	}
	if err != nil {
		return err
	}
	newest := &revisions[len(revisions)-1]
	x.Chart, x.Revision = newest.Chart, newest.Number
	sc.app.secrets.Add(newest.Release.Decrypted, nil)
	chart, err := from.ForHelm(ctx, source.Target{App: x.Release, Namespace: x.App.Namespace, Warn: sc.app.warn, Deploy: chartstate.Deploy{
		Cluster: sc.app.client, Revision: newest.Number + 1, Deployed: func() ([]*resources.Object, error) { return newest.Objects, nil },
		AsUnderHelm: sc.app.asUnderHelm(ctx, sc.request, sc.state, x.Release, func() (*chartstate.Release, error) { return newest.Release, nil }),
	}}, newest.Release, x.earlier)
	if err != nil {
		return err
	}
	renders := helm.NewRenders(chart.HelmRenders, func(o *resources.Object) resources.Key {
		key := o.Key()
		key.Namespace = cmp.Or(key.Namespace, x.App.Namespace)
		return sc.placeRendered(key)
	})
	if err := checkExportNamespace(sc, newest.Release, renders.Deployed()); err != nil {
		return err
	}
	if newest.Objects == nil {
		newest.Objects = renders.Deployed()
	}
	serverSide, err := x.chooseObjects(ctx, sc, revisions, renders)
	if err == nil {
		err = x.listHanded(sc, revisions, chart.Changed)
	}
	if err != nil {
		return err
	}
	if x.Release != x.App.Name {
		x.Remarks = append(x.Remarks, fmt.Sprintf("the release is named %s; to import it as this app again, pass that with %s, or set releaseName in a project",
			x.Release, option.ReleaseName))
	}
	x.Remarks = append(x.Remarks, renders.Warnings(newest.Objects)...)
	if len(newest.Release.Decrypted) > 0 {
		x.Remarks = append(x.Remarks, "Helm's record holds the decrypted values, and helm get values shows them; Helm itself reads no file that SOPS has encrypted")
	}
	for i, r := range revisions {
		revisions[i].Objects = lists.Map(r.Objects, renders.AsRendered)
	}
	if x.records, err = chart.Records(revisions, serverSide); err != nil {
		return err
	}
	x.Revisions = len(x.records)
	helm.MarkExported(x.records, x.App.Name)
	// What an unfinished export has written is Helm's, which may have gone on from there.
	x.records = slices.DeleteFunc(x.records, func(r *resources.Object) bool {
		return sc.state.Record.Export != "" && slices.ContainsFunc(helmstore.Visible(x.earlier), func(o *resources.Object) bool { return o.Key() == r.Key() })
	})
	return x.write(ctx, sc.app.client, true)
}

// revisionsForHelm returns those that came from a chart, oldest first. The newest has no Objects if it was not stored.
func revisionsForHelm(ctx context.Context, sc *scope) (revisions []source.HelmRevision, _ error) {
	s := sc.state
	last, err := s.LastRelease(ctx)
	listed, listErr := s.Revisions(ctx)
	if err = cmp.Or(err, listErr); err != nil {
		return nil, err
	}
	stored := len(listed) > 0 && !s.Record.Stateless
	if last == nil || stored && listed[len(listed)-1].Chart == "" {
		return nil, fmt.Errorf("app '%s' was not deployed from a chart, so Helm cannot take it. To forget the app and leave its objects running for any tool, use %s",
			sc.app.ref.Name, option.Orphan)
	}
	for i, r := range listed {
		switch revision, err := revisionForHelm(ctx, s.Store, r.Number); {
		case errors.Is(err, history.ErrDamaged) && i < len(listed)-1:
			sc.app.warn(fmt.Sprintf("Helm does not get %v", err))
		case err != nil:
			return nil, err
		case revision.Release != nil:
			revisions = append(revisions, revision)
		}
	}
	if !stored {
		next, err := s.NextRevision(ctx)
		r := history.Revision{Number: max(last.Revision, next-1), Time: last.Time, Chart: last.Chart.String(), Result: history.Failed}
		if s.Record.Spec.LastChange.Succeeded() {
			r.Result = history.Succeeded
		}
		unstored := helm.Exported(r)
		unstored.Release = last
		return append(slices.DeleteFunc(revisions, func(r source.HelmRevision) bool { return r.Number >= unstored.Number }), unstored), err
	}
	// A deploy that changed nothing may have learnt where the chart is.
	if newest := &revisions[len(revisions)-1]; newest.Release.Digest == last.Digest && newest.Release.SameInput(last) {
		newest.Release = last
	}
	return revisions, nil
}

func revisionForHelm(ctx context.Context, store *history.Store, number int) (revision source.HelmRevision, _ error) {
	r, err := store.Get(ctx, number)
	if err != nil {
		return revision, err
	}
	revision = helm.Exported(r)
	if revision.Release, err = state.DecodeRelease(r.Release); err != nil {
		return revision, fmt.Errorf("revision %d: %w", number, err)
	}
	// The stored Config passed these checks when it was deployed.
	_, objects, err := config.Extract(r.Objects, func(error) {})
	revision.Objects = slices.DeleteFunc(append([]*resources.Object{}, objects...), revision.Release.HasCRD)
	return revision, err
}

// findEarlier reads the records that Helm has had of the app, and refuses those of another release.
func (x *Export) findEarlier(ctx context.Context, sc *scope) (err error) {
	here, client := x.handover.Release, sc.app.client
	if x.earlier, err = here.List(ctx, client, false); err != nil {
		return err
	}
	visible := helmstore.Visible(x.earlier)
	if from := sc.app.helmRelease(sc.state); from != here && from.Name == here.Name {
		moving, err := from.List(ctx, client, false)
		if err != nil {
			return err
		}
		x.earlier = append(slices.DeleteFunc(moving, helmstore.IsVisible), x.earlier...)
	}
	if len(visible) == 0 || sc.state.Record.Export != "" {
		return nil
	}
	own, err := judgeHelmRecords(ctx, sc, visible)
	if x.visible = own.visible; err != nil || own.refusal != nil || own.visible != nil {
		return cmp.Or(err, own.refusal)
	}
	return refusal.Errorf(refusal.Ownership, "Helm has another release named '%s' in namespace %s", here.Name, here.Namespace)
}

// checkExportNamespace refuses a namespace that the chart was not deployed to. Where that was not recorded, the objects tell.
func checkExportNamespace(sc *scope, release *chartstate.Release, rendered []*resources.Object) error {
	namespace, known := sc.app.ref.Namespace, sc.state.Record.KnownNamespaces()
	isThere := func(o *resources.Object) bool { return o.GetNamespace() == namespace && !hooks.Is(o) }
	if release.Namespace == namespace || release.Namespace == "" && (len(known) == 0 || slices.Contains(known, namespace) || !slices.ContainsFunc(rendered, isThere)) {
		return nil
	}
	return fmt.Errorf("the app's chart was not deployed to namespace %s; name the same one as for a deploy", namespace)
}

// chooseObjects takes what Helm must not manage out of the revisions.
// It reports whether Helm can go on with server-side apply.
func (x *Export) chooseObjects(ctx context.Context, sc *scope, revisions []source.HelmRevision, renders helm.Renders) (serverSide bool, _ error) {
	newest := revisions[len(revisions)-1]
	manifests := slices.DeleteFunc(slices.Clone(newest.Objects), hooks.Marked)
	live, err := findReadable(ctx, sc, manifests)
	if err != nil {
		return false, err
	}
	leftOut, labelsInside, shared := sets.New[resources.Key](), false, false
	for _, o := range manifests {
		switch now := live[o.Key()]; {
		case !renders.Gives(o.Key()):
			leftOut.Insert(o.Key())
		case now == nil:
			x.Remarks = append(x.Remarks, fmt.Sprintf("%s does not exist; Helm's next upgrade creates it", o))
		case !ownership(sc).Owns(now) && !x.handover.Has(now):
			leftOut.Insert(o.Key())
			x.Remarks = append(x.Remarks, fmt.Sprintf("%s is not the app's, and is left out of the release", o))
		default:
			labelsInside = labelsInside || helm.KeepsLabelInside(o, now, x.handover.LabelKey)
			shared = shared || sc.mode != diff.SSA && helm.HasEarlierTool(now)
		}
	}
	if labelsInside {
		x.Remarks = append(x.Remarks, "the app's label stays in selectors and pod templates, so Helm is set to write client-side; do not pass it --server-side=true")
	}
	for i := range revisions {
		revisions[i].Objects = slices.DeleteFunc(revisions[i].Objects, func(o *resources.Object) bool { return leftOut.Has(o.Key()) && !hooks.Marked(o) })
	}
	return !shared && !labelsInside, nil
}

// listHanded marks as Helm's the objects of all revisions since the last success. It refuses to leave one out on the
// word of a chart that has changed, since the deployed chart may have made it.
func (x *Export) listHanded(sc *scope, revisions []source.HelmRevision, chartChanged bool) error {
	named, release := sets.New[resources.Key](), revisions[len(revisions)-1].Release
	for _, r := range slices.Backward(revisions) {
		if named.Insert(lists.Map(r.Objects, (*resources.Object).Key)...); r.Status == "deployed" {
			break
		}
	}
	for _, o := range sc.live.sorted() {
		if !manifest.Deployed(o) {
			continue
		}
		handed := helm.Handed{Live: o, Marked: named.Has(o.Key()) && !hooks.Marked(o), FromCRDs: release.HasCRD(o)}
		x.objects, x.Objects = append(x.objects, handed), append(x.Objects, o.Key())
		if handed.Marked || handed.FromCRDs || hooks.Marked(o) {
			continue
		}
		// An unchanged chart may render an object only while it is missing, and then marks it to be kept.
		if chartChanged && !hooks.Keeps(o) {
			return fmt.Errorf("chart %s no longer renders what was deployed, so Helm would not get %s.\nName the chart as it was deployed with %s, or first deploy the chart that you have.",
				release.Chart, o, option.Chart)
		}
		x.Remarks = append(x.Remarks, fmt.Sprintf("%s is not from the chart; it keeps running, and belongs to no release or app", o))
	}
	return nil
}
