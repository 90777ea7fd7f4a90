package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmstatus "helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
)

// helmExport makes Helm's records of one app.
type helmExport struct {
	release helmstore.Release
	chart   *helmchart.Chart
	// earlier are the records that Helm has had of the app, oldest first.
	earlier []storedRevision
	// checksums is HelmRenders.Checksums.
	checksums map[string]string
}

// ForHelm is for App.PlanExport. Of the Source only Ref, Repo, Fetch, Lock, Progress and Shared count, since the
// app has the version and the values. With an empty Ref the chart is taken from where the app got it.
func (s *Source) ForHelm(ctx context.Context, target source.Target, release *chartstate.Release, records []*resources.Object) (*source.HelmChart, error) {
	if err := chartutil.ValidateReleaseName(target.App); err != nil {
		return nil, fmt.Errorf("Helm does not take '%s' for a release's name: %w", target.App, err)
	}
	earlier, err := decodeRecords(records)
	if err != nil {
		return nil, err
	}
	x := &helmExport{release: helmstore.Release{Namespace: target.Namespace, Name: target.App}, earlier: earlier}
	result := &source.HelmChart{Records: x.records}
	origin := slices.IndexFunc(earlier, func(r storedRevision) bool { return release.Imported && r.Info.LastDeployed.Equal(release.Time) })
	found, err := s.findAgain(ctx, release.Chart)
	if err == nil {
		result.HelmRenders, x.chart, err = render.ForHelm(ctx, found, target, release)
	} else if origin >= 0 && s.Ref == "" {
		// The objects are still as Helm rendered them, so its record will do. That lacks the subcharts.
		x.chart = earlier[origin].Chart
		if result.HelmRenders, _, err = render.ForHelm(ctx, &render.Chart{Chart: x.chart}, target, release); err != nil || len(x.chart.Metadata.Dependencies) > 0 {
			result.HelmRenders, err = source.HelmRenders{NextErr: fmt.Errorf("Helm's record lacks the subcharts; name the chart with %s", option.Chart)}, nil
		}
	}
	if err == nil && origin >= 0 {
		var imported source.HelmRevision
		imported, err = render.Imported(ctx, earlier[origin].Release, nil)
		result.Deployed, result.Changed = imported.Objects, false
	}
	x.checksums = result.Checksums
	return result, err
}

func (s *Source) findAgain(ctx context.Context, deployed chartstate.Chart) (*render.Chart, error) {
	again := &Source{Ref: s.Ref, Repo: s.Repo, Version: deployed.Version, Fetch: s.Fetch, Progress: s.Progress, Shared: s.Shared}
	if s.Ref == "" {
		again.Ref, again.Repo = deployed.Ref, deployed.Repo
	}
	if s.Lock != nil {
		// The lock may have moved on from the deployed version, which then has no pin.
		again.Lock = &Lock{Pins: s.Lock.Pins, Extend: true}
	}
	if again.Ref == "" {
		again.err = errors.New("the app does not know where it came from")
	} else if again.Preload(ctx); again.err == nil && again.input.Chart.Name() != deployed.Name {
		again.err = fmt.Errorf("the one that was found is named %s", again.input.Chart.Name())
	}
	if again.err != nil {
		return nil, fmt.Errorf("cannot find chart %s again: %w\nName it with %s, or first deploy the chart that you have.", deployed, again.err, option.Chart)
	}
	return again.input.Chart, nil
}

// records returns one for each revision, and for each earlier one of Helm's that the app no longer has. The newest is first.
func (x *helmExport) records(revisions []source.HelmRevision, serverSide bool) ([]*resources.Object, error) {
	byNumber, newest := map[int]storedRevision{}, revisions[len(revisions)-1].Number
	last := storedRevision{Release: &helmrelease.Release{Info: &helmrelease.Info{FirstDeployed: revisions[0].Time}}}
	for _, last = range x.earlier {
		byNumber[last.Version] = last
	}
	for _, r := range revisions {
		if own := byNumber[r.Number]; own.Release != nil && r.Release.Imported && own.Info.LastDeployed.Unix() == r.Time.Unix() {
			continue
		}
		made, err := x.describe(r, serverSide)
		if err != nil {
			return nil, fmt.Errorf("revision %d: %w", r.Number, err)
		}
		made.Info.FirstDeployed = last.Info.FirstDeployed
		byNumber[r.Number] = storedRevision{made, last.record}
	}
	var records []*resources.Object
	success := helmstatus.StatusDeployed
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(byNumber))) {
		r := byNumber[number]
		if number > newest {
			continue
		}
		if r.Info.Status == helmstatus.StatusDeployed || r.Info.Status == helmstatus.StatusSuperseded {
			r.Info.Status, success = success, helmstatus.StatusSuperseded
		}
		// An upgrade by Helm would have corrected the checksums. With the old ones, a rollback to it would restart the pods once more.
		for kept, corrected := range x.checksums {
			if number > 1 {
				r.Manifest = strings.ReplaceAll(r.Manifest, kept, corrected)
			}
		}
		record, err := x.release.Encode(number, r.Info.Status.String(), r.Release, r.record)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// describe returns a revision as Helm would have recorded it. Helm never renders a record's chart again, so an
// earlier version needs no more than its name and its defaults.
func (x *helmExport) describe(r source.HelmRevision, serverSide bool) (*helmrelease.Release, error) {
	chart, from := *x.chart, r.Release.Chart
	if from.Name != chart.Name() || from.Version != chart.Metadata.Version {
		chart = helmchart.Chart{Metadata: &helmchart.Metadata{APIVersion: helmchart.APIVersionV2, Name: from.Name, Version: from.Version, AppVersion: from.AppVersion}}
	}
	chart.Values = r.Release.Defaults
	var documents, text strings.Builder
	for _, o := range r.Objects {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&documents, "---\n%s", document)
	}
	hooks, ordinary, err := releaseutil.SortManifests(map[string]string{from.Name + "/exported.yaml": documents.String()}, nil, releaseutil.InstallOrder)
	for _, m := range ordinary {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", m.Name, m.Content)
	}
	method := helmrelease.ApplyMethodClientSideApply
	if serverSide {
		method = helmrelease.ApplyMethodServerSideApply
	}
	return &helmrelease.Release{
		Name: x.release.Name, Namespace: x.release.Namespace, Version: r.Number, ApplyMethod: string(method),
		Chart: &chart, Config: r.Release.Values, Manifest: text.String(), Hooks: hooks,
		Info: &helmrelease.Info{LastDeployed: r.Time, Status: helmstatus.Status(r.Status), Description: cmp.Or(r.Description, "Deployed by deployer"), Notes: r.Release.Notes},
	}, err
}
