package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// renderStable renders as the last revision was rendered, and only if that
// gives other objects than it did then, as the next revision. last may be nil.
func (r *renderer) renderStable(ctx context.Context, last *chartstate.Release, regenerate chartstate.Regenerate) (*source.Rendered, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	instrument(r.chart)
	if twin := r.target.Twin; twin != nil {
		p := asRendered(twin, r.values.Given, nil)
		out, settled, err := r.settle(ctx, p, generated.Input{Last: twin, Repeat: true})
		if err != nil {
			return nil, err
		}
		return r.release(ctx, p, out, settled, twin), nil
	}
	next := pass{values: r.values.Given, revision: max(r.target.Revision, 1), install: r.target.Install, time: time.Now().Round(0)}
	if last == nil {
		rendered, _, err := r.renderNext(ctx, next, &chartstate.Release{}, regenerate)
		return rendered, err
	}
	// An app that keeps no revisions does not count them.
	next.revision = max(next.revision, last.Revision+1)
	var others []*resources.Object
	renderNext := sync.OnceValues(func() (rendered *source.Rendered, err error) {
		// Both must go by the same results, also for the calls whose real ones are unknown.
		placed := r.withPlaces(ctx, last)
		next.checksums = r.inheritChecksums(ctx, placed)
		rendered, others, err = r.renderNext(ctx, next, placed, regenerate)
		return rendered, err
	})
	// What failed is tried again as a new revision, so that a Job named after the revision runs again.
	if r.target.Retry || len(regenerate.Keys) > 0 || regenerate.All && (len(last.Calls) > 0 || last.Imported) {
		return renderNext()
	}
	sameInput := last.SameInput(&chartstate.Release{Chart: r.origin, Values: r.values.Given})
	if !sameInput {
		// It will most likely be needed, and often shows that at once.
		if rendered, err := renderNext(); err == nil && r.differsAsLastToo(ctx, rendered, others, last) {
			return rendered, nil
		}
	}
	// An error may come from the revision alone: a new chart may refuse to render as an install.
	if rendered, err := r.renderAsLast(ctx, last, r.values.Given, sameInput); err == nil && rendered != nil {
		p := asRendered(last, r.values.Given, rendered.Release.Calls)
		if sees, err := r.seesOthersChanges(ctx, p); err != nil || !sees && !r.actsOnUpgrade(ctx, p, rendered.Objects) {
			return rendered, err
		}
	}
	return renderNext()
}

// differsAsLastToo reports whether the next revision has other objects than the last, and has used nothing that
// would be different in the last one's circumstances. A render in those would then only give the same objects again.
func (r *renderer) differsAsLastToo(ctx context.Context, rendered *source.Rendered, others []*resources.Object, last *chartstate.Release) bool {
	next := rendered.Release
	if next.Digest == last.Digest || fromElsewhere(last) || len(last.Kept) > 0 || next.Output == nil {
		return false
	}
	if reads := r.reads(); next.UsesTime || reads.revision || reads.whole || reads.install && next.Install != last.Install {
		return false
	}
	isNew := func(id string) bool { return next.Calls[id].Result != last.Calls[id].Result }
	if slices.ContainsFunc(slices.Collect(maps.Keys(next.Calls)), isNew) && !r.differsBesideRandom(ctx, rendered.Objects, others, last) {
		return false
	}
	return r.live.answers(last.Lookups).repeat(ctx, next.Output.Queries)
}

// differsBesideRandom reports whether an object that other random values leave as it is was none of the last release's.
func (r *renderer) differsBesideRandom(ctx context.Context, objects, others []*resources.Object, last *chartstate.Release) bool {
	earlier, known := r.recordedObjects(ctx, last)
	digests := func(objects []*resources.Object) sets.Set[string] {
		return sets.New(lists.Map(objects, func(o *resources.Object) string { return digest.Of(o.Object) })...)
	}
	return known && !digests(earlier).IsSuperset(digests(objects).Intersection(digests(others)))
}

// asRendered repeats the circumstances of a release.
func asRendered(release *chartstate.Release, values map[string]any, calls map[string]chartstate.Call) pass {
	return pass{
		values: values, revision: release.Revision, install: release.Install, time: release.Time,
		calls: calls, lookups: release.Lookups, checksums: release.Checksums,
	}
}

// renderAsLast returns the last release's objects if the chart still gives those, or else nil.
func (r *renderer) renderAsLast(ctx context.Context, last *chartstate.Release, values map[string]any, sameInput bool) (*source.Rendered, error) {
	p := asRendered(last, values, last.Calls)
	// Most charts need no tracing for that: their calls are where they were.
	if !last.Imported && len(last.Kept) == 0 && !generated.Expiring(last, time.Now()) {
		out, err := r.render(ctx, p)
		if err != nil {
			return nil, err
		}
		isNew := func(id string) bool { return last.Calls[id].Result == "" || last.Calls[id].Unknown }
		if digestOf(out.objects, false) == last.Digest {
			return r.release(ctx, p, out, unchanged(last), last), nil
		} else if !slices.ContainsFunc(slices.Collect(maps.Keys(out.calls)), isNew) {
			return nil, nil
		}
	}
	out, settled, err := r.settle(ctx, p, generated.Input{Last: last, Repeat: true})
	if err == nil && last.Imported && sameInput {
		err = r.keepTimes(ctx, p, out, settled)
	}
	if err != nil || digestOf(out.objects, last.Imported) != last.Digest {
		return nil, err
	}
	rendered := r.release(ctx, p, out, settled, last)
	if rendered.Release.Traced = true; last.Imported {
		rendered.Release.Imported, rendered.Release.Digest, rendered.Release.Output = true, last.Digest, nil
	}
	return rendered, nil
}

// unchanged returns the generated values of a release, of which none is new any more.
func unchanged(last *chartstate.Release) *generated.Result {
	result := &generated.Result{Calls: last.Calls, Generated: slices.Clone(last.Generated)}
	for i := range result.Generated {
		result.Generated[i].Drawn, result.Generated[i].Replaces = false, false
	}
	return result
}

// renderNext renders a new revision. others, unless nil, are its objects as other random values would make them.
func (r *renderer) renderNext(ctx context.Context, p pass, last *chartstate.Release, regenerate chartstate.Regenerate) (_ *source.Rendered, others []*resources.Object, err error) {
	if p.lookups, err = r.regenerateLookups(ctx, p, last, regenerate.Keys); err != nil {
		return nil, nil, err
	}
	out, settled, err := r.settle(ctx, p, generated.Input{Last: last, Regenerate: regenerate})
	if err != nil {
		return nil, nil, err
	}
	rendered := r.release(ctx, p, out, settled, last)
	rendered.Release.Traced, rendered.Release.Regenerate = true, regenerate
	if p.calls = settled.Calls; r.mayActOnUpgrade(ctx, p, out) {
		rendered.Release.Output = nil
	}
	return rendered, settled.Others, r.checkRegenerated(rendered.Release, last)
}

// release describes a render.
func (r *renderer) release(ctx context.Context, p pass, out *output, settled *generated.Result, last *chartstate.Release) *source.Rendered {
	release := &chartstate.Release{
		Chart: r.origin, Values: p.values, Defaults: r.chart.Values, Decrypted: r.values.Decrypted, Notes: out.notes,
		Revision: p.revision, Time: p.time, Install: p.install, Digest: digestOf(out.objects, false), UsesTime: out.usesTime,
		Calls: settled.Calls, Kept: settled.Kept, Generated: r.withLookedUp(settled.Generated, out, last), Traced: last.Traced,
		Lookups: out.answers.record(ctx, out.objects), Checksums: out.checksums,
	}
	// The text does not show the values that were kept.
	if len(settled.Kept) == 0 {
		release.Output = &chartstate.Output{Input: r.inputDigest(p.values), Queries: out.queries, Files: out.files}
	}
	if settled.Others != nil {
		release.Masks.Values = redact.Dependent(out.objects, settled.Others)
	}
	for _, key := range slices.Sorted(maps.Keys(settled.Kept)) {
		if text := string(settled.Kept[key]); len(text) >= redact.MinLength && utf8.ValidString(text) {
			release.Masks.Values = append(release.Masks.Values, redact.Value{Text: text})
		}
	}
	return &source.Rendered{Objects: out.objects, Release: release, Remarks: settled.Remarks,
		Secrets: out.answers.printedSecrets(out.files, out.notes, settled.Calls)}
}

// keyOf returns a rendered object's key, in the release's namespace if it names none.
func (r *renderer) keyOf(o *resources.Object) resources.Key {
	key := o.Key()
	key.Namespace = cmp.Or(key.Namespace, r.target.Namespace)
	return key
}

// digestOf fingerprints objects in any order. Those of an imported release
// count without hooks, whose random parts no live object could give back.
func digestOf(objects []*resources.Object, withoutHooks bool) string {
	var digests []string
	for _, o := range objects {
		if !withoutHooks || manifest.Annotation(o, "helm.sh/hook") == "" {
			digests = append(digests, digest.Of(o.Object))
		}
	}
	slices.Sort(digests)
	return digest.Of(strings.Join(digests, " "))
}
