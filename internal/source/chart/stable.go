package chart

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/pkg/resources"
)

// renderStable renders as the last revision was rendered, and only if that
// gives other objects than it did then, as the next revision.
func (r *renderer) renderStable(ctx context.Context, last *source.Release, regenerate bool) (*source.Rendered, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	instrument(r.chart)
	next := pass{values: r.values.values, revision: max(r.target.Revision, 1), install: r.target.Install, time: time.Now().Round(0)}
	if last != nil {
		// An app that keeps no revisions does not count them.
		next.revision = max(next.revision, last.Revision+1)
	}
	calls, err := r.callsToReplay(ctx, last, next, regenerate)
	if err != nil {
		return nil, err
	}
	expiring := dropExpiring(calls, next.time)
	next.calls = selectCalls(calls, func(_ string, call source.Call) bool { return !call.InName })
	// A render that turns out not to be needed is stopped, and must not read the target after the return.
	var early sync.WaitGroup
	defer early.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	renderNext := sync.OnceValues(func() (*source.Rendered, error) { return r.renderRelease(ctx, next, false) })
	// What failed is tried again as a new revision, so that a Job named after the revision runs again.
	if last != nil && !r.target.Retry {
		if !last.SameInput(&source.Release{Chart: r.origin, Values: r.values.values}) {
			// It will most likely be needed, and then gives its result below.
			early.Go(func() { _, _ = renderNext() })
		}
		rendered, err := r.renderRelease(ctx, asRendered(last, r.values.values, calls), last.Imported)
		// An error may come from the revision alone: a new chart may refuse to render as an install.
		if err == nil && rendered.Release.Digest == last.Digest {
			if sees, err := r.seesOthersChanges(ctx, asRendered(last, r.values.values, rendered.Release.Calls)); err != nil || !sees {
				return rendered, err
			}
		}
	}
	rendered, err := renderNext()
	if err != nil {
		return nil, err
	}
	if last != nil && !regenerate {
		if rendered, err = r.guardSecrets(ctx, next, rendered, expiring); err != nil {
			return nil, err
		}
	}
	rendered.Remarks = append(rendered.Remarks, renewalRemarks(expiring, rendered)...)
	return rendered, r.markNames(ctx, next, rendered, last)
}

// asRendered repeats the circumstances of a release.
func asRendered(release *source.Release, values map[string]any, calls map[string]source.Call) pass {
	return pass{values: values, revision: release.Revision, install: release.Install, time: release.Time, calls: calls, lookups: release.Lookups}
}

func (r *renderer) callsToReplay(ctx context.Context, last *source.Release, next pass, regenerate bool) (map[string]source.Call, error) {
	calls := map[string]source.Call{}
	switch {
	case regenerate:
	case last != nil && (len(last.Calls) > 0 || !last.Imported):
		maps.Copy(calls, last.Calls)
	case last != nil:
		if inherited, err := r.inheritCalls(ctx, asRendered(last, last.Values, nil)); err == nil {
			return inherited, nil
		}
		// The old values need not suit a newer chart.
		return r.inheritCalls(ctx, next)
	case !r.target.Install:
		// The app ran before, from manifests that were rendered elsewhere.
		return r.inheritCalls(ctx, next)
	}
	return calls, nil
}

// renderRelease renders once, and describes how.
func (r *renderer) renderRelease(ctx context.Context, p pass, imported bool) (*source.Rendered, error) {
	out, err := r.render(ctx, p)
	if err != nil {
		return nil, err
	}
	// A value outlasts its use: a database that is turned off and on again finds its password.
	calls := selectCalls(p.calls, func(_ string, call source.Call) bool { return !call.Derived })
	maps.Copy(calls, out.calls)
	rendered := &source.Rendered{Objects: out.objects, Secrets: out.answers.printedSecrets(out.files, out.notes, calls)}
	if err := r.keepLiveValues(ctx, p, out, imported, rendered); err != nil {
		return nil, err
	}
	rendered.Release = &source.Release{
		Chart: r.origin, Values: p.values, Defaults: r.chart.Values, Decrypted: r.values.decrypted, Notes: out.notes,
		Revision: p.revision, Time: p.time, Install: p.install, Digest: digestOf(out.objects, imported), Imported: imported,
		UsesTime: out.usesTime, Calls: calls, Lookups: out.answers.record(ctx, out.objects), Output: r.recordOutput(p, out, imported),
	}
	return rendered, nil
}

// digestOf fingerprints objects in any order. Those of an imported release
// count without hooks, whose random parts no live object could give back.
func digestOf(objects []*resources.Object, imported bool) string {
	var digests []string
	for _, o := range objects {
		if !imported || manifest.Annotation(o, "helm.sh/hook") == "" {
			digests = append(digests, digest.Of(o.Object))
		}
	}
	slices.Sort(digests)
	return digest.Of(strings.Join(digests, " "))
}
