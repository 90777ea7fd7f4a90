package render

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// settle renders so that each generated value stays in its place.
func (r *renderer) settle(ctx context.Context, p pass, in generated.Input) (out *output, _ *generated.Result, err error) {
	in.Render = func(ctx context.Context, recorder *generated.Recorder) (_ []*resources.Object, err error) {
		p.recorder = recorder
		if out, err = r.render(ctx, p); err != nil {
			return nil, err
		}
		return out.objects, nil
	}
	in.Probe = func(ctx context.Context, recorder *generated.Recorder, later bool) ([]*resources.Object, error) {
		probe := p
		if probe.recorder = recorder; later {
			probe.revision++
		}
		return r.objectsOf(ctx, probe)
	}
	in.Existing, in.Key, in.CountsRevisions, in.Now = r.existing(ctx, in.Last), r.keyOf, r.reads().revision, time.Now()
	result, err := generated.Settle(ctx, in)
	return out, result, err
}

// existing returns a function that gives the live object of a manifest, or else the last revision's, or nil.
// An app that keeps no revisions may still have the output of a release, which then shows the places that it did not record.
func (r *renderer) existing(ctx context.Context, last *chartstate.Release) func(*resources.Object) (*resources.Object, error) {
	earlier := sync.OnceValues(func() (_ map[cluster.Ref]*resources.Object, err error) {
		var printed, deployed []*resources.Object
		if !last.Traced && last.Output != nil {
			printed, _ = chartstate.ParseFiles(ctx, last.Output.Files, r.folder) // it is only a cache
		}
		if r.target.Deployed != nil {
			deployed, err = r.target.Deployed()
		}
		byRef := map[cluster.Ref]*resources.Object{}
		for _, o := range slices.Concat(printed, deployed) {
			byRef[refIn(r.target.Namespace, o)] = o
		}
		return byRef, err
	})
	return func(o *resources.Object) (*resources.Object, error) {
		live, err := r.live.of(ctx, o)
		if live != nil || err != nil || o.GetName() == "" {
			return live, err
		}
		byRef, err := earlier()
		return byRef[refIn(r.target.Namespace, o)], err
	}
}

// fromElsewhere reports whether a release's objects were made by Helm, or with random values whose places were not recorded.
func fromElsewhere(release *chartstate.Release) bool {
	return release.Imported || !release.Traced && len(release.Calls) > 0
}

// withPlaces finds the places of a release that has none recorded, such as Helm's. It renders with that release's
// values, so that a value which changes now does not pass for a part of a generated one.
func (r *renderer) withPlaces(ctx context.Context, last *chartstate.Release) *chartstate.Release {
	if last.Traced || !fromElsewhere(last) {
		return last
	}
	_, settled, err := r.settle(ctx, asRendered(last, last.Values, nil), generated.Input{Last: last, Repeat: true, Inherit: true})
	if err != nil {
		return last // the old values need not suit a newer chart
	}
	traced := *last
	traced.Calls, traced.Kept = settled.Calls, settled.Kept
	return &traced
}

// withLookedUp adds the generated values that the chart takes from its own Secrets, where no call lands any more.
func (r *renderer) withLookedUp(fields []chartstate.Generated, out *output, last *chartstate.Release) []chartstate.Generated {
	found, known := map[resources.Key]*resources.Object{}, sets.New[chartstate.Field]()
	for _, o := range slices.Concat(slices.Collect(maps.Values(out.answers.given))...) {
		found[o.Key()] = o
	}
	for _, g := range fields {
		known.Insert(g.Field)
	}
	generatedIn := last.GeneratedIn(r.target.App, func(key resources.Key) resources.Key { return key })
	for _, o := range out.objects {
		live := found[r.keyOf(o)]
		if live == nil || manifest.Kind(o) != manifest.Secret {
			continue
		}
		present, rendered := manifest.Scalars(live), manifest.Scalars(o)
		for _, path := range generatedIn(live) {
			text, field := present[path].Text, chartstate.FieldOf(r.keyOf(o), path)
			if rendered[path].Text == text && !known.Has(field) && !(&chartstate.Release{Values: r.values.Given}).Gives(text) {
				fields = append(fields, chartstate.Generated{Field: field})
			}
		}
	}
	return fields
}

// keepTimes gives the fields in which Helm put the time, or a checksum of random values, what they have in the cluster.
func (r *renderer) keepTimes(ctx context.Context, p pass, out *output, settled *generated.Result) error {
	var later []*resources.Object
	if out.usesTime {
		p.calls, p.time = settled.Calls, p.time.AddDate(1, 1, 1).Add(time.Hour+time.Minute+time.Second)
		other, err := r.render(ctx, p)
		if err != nil {
			return err
		}
		later = other.objects
	}
	existing, isGenerated := r.existing(ctx, &chartstate.Release{}), sets.New[chartstate.Field]()
	for _, g := range settled.Generated {
		isGenerated.Insert(g.Field)
	}
	return cluster.First(cluster.Each(out.objects, func(i int, o *resources.Object) error {
		for _, others := range [][]*resources.Object{later, settled.Others} {
			if len(others) != len(out.objects) || reflect.DeepEqual(o.Object, others[i].Object) {
				continue
			}
			live, err := existing(o)
			if err != nil {
				return o.Errorf("reading its live values: %w", err)
			}
			other, present := manifest.Scalars(others[i]), manifest.Scalars(live)
			for path, scalar := range manifest.Scalars(o) {
				if text := present[path].Text; text != "" && scalar.Text != other[path].Text && !isGenerated.Has(chartstate.FieldOf(r.keyOf(o), path)) {
					scalar.Set(text)
				}
			}
		}
		return nil
	}))
}
