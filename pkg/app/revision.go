package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// newRevision is the revision that a deploy would store.
type newRevision struct {
	// revision lacks its number, time and user.
	revision history.Revision
	// content is its digest, which tells whether it differs from the last one.
	content string
}

// describeRevision works out the app's whole desired set. A partial deploy is
// merged into the last successful revision.
func describeRevision(ctx context.Context, sc *scope, set *desiredSet, leftOut sets.Set[resources.Key], steps []*clusterapply.Step) (newRevision, error) {
	r := history.Revision{Mode: sc.mode, Objects: set.withDocuments(), YieldFields: sc.request.YieldFields, PlannedAt: sc.request.now}
	r.Chart, r.Release = chartOf(set.Release), set.Release.Encode()
	r.SecretValues = set.Secrets
	if sc.request.partial() {
		previous, err := sc.state.LastRevision(ctx, state.Succeeded)
		if errors.Is(err, history.ErrDamaged) {
			sc.app.warn.err(err)
		} else if err != nil {
			return newRevision{}, err
		}
		// After a deploy that could store no revision, the stored manifests are out of date.
		outdated := sc.state.Record.Stateless
		r.Partial = (previous == nil || outdated) && len(sc.live.objects) > 0 || previous != nil && previous.Partial
		r.Objects = mergeManifests(set, leftOut, steps, previous, outdated)
		if previous != nil {
			r.YieldFields, r.SecretValues = sc.request.yieldsWith(previous), redact.Merge(previous.SecretValues, set.Secrets)
		}
	}
	return newRevision{r, contentDigest(sc, r, steps)}, nil
}

// contentDigest leaves out yielded and create-only values. Where such a value counts there is a
// write, which makes a revision anyway; where it is ignored, a new one must not make a revision.
func contentDigest(sc *scope, r history.Revision, steps []*clusterapply.Step) string {
	objects, idleHooks := helm.SplitIdleHooks(r.Objects, sc.request.hook)
	whole, decisive := make([]map[string]any, len(objects)), make([]map[string]any, len(objects))
	shares := false
	for i, o := range objects {
		rest := sc.factory.WithoutSharedFields(o)
		whole[i], decisive[i], shares = o.Object, rest.Object, shares || rest != o
	}
	of := func(contents []map[string]any) string {
		return digest.Of(contents, r.Partial, strings.Join(r.YieldFields, "\n"))
	}
	// The first release stored a digest of the whole manifests, which holds for as long as they are the same.
	if stored := helm.DeployedContent(sc.state.Digests.Content); shares && !slices.ContainsFunc(steps, (*clusterapply.Step).ChangesContent) && stored == of(whole) {
		return stored + idleHooks
	}
	return of(decisive) + idleHooks
}

// mergeManifests returns the manifests of a partial deploy, and those of the previous
// revision, which may be nil, that it neither replaces nor deletes.
func mergeManifests(set *desiredSet, leftOut sets.Set[resources.Key], steps []*clusterapply.Step, previous *history.Revision, outdated bool) []*resources.Object {
	objects := slices.DeleteFunc(slices.Clone(set.objects), func(o *resources.Object) bool { return leftOut.Has(o.Key()) })
	superseded := manifest.Keys(objects)
	for _, step := range steps {
		if base, _ := manifest.BaseKey(step.Object().Key()); step.Op == diff.Delete {
			superseded.Insert(step.Object().Key(), base)
		}
	}
	documents := set.config.Documents()
	// The stored Config passed these checks when it was deployed.
	if cfg, earlier, err := config.Extract(cmp.Or(previous, &history.Revision{}).Objects, func(error) {}); err == nil {
		objects = append(objects, slices.DeleteFunc(earlier, func(o *resources.Object) bool { return outdated || superseded.Has(o.Key()) })...)
		if len(documents) == 0 {
			documents = cfg.Documents()
		}
	}
	return slices.Concat(sortedByKey(objects), documents)
}
