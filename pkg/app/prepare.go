package app

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/metadata"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// prepared is the manifests as they go to the cluster, but for versioned names.
type prepared struct {
	objects []*resources.Object
	hooks   []hooks.Manifest
	// leftOut are the manifests that the filter excludes.
	leftOut sets.Set[resources.Key]
}

// prepareManifests labels copies of the manifests, filters them and sets the hooks apart.
func prepareManifests(sc *scope, set *desiredSet) (prepared, error) {
	labelled := make([]*resources.Object, len(set.objects))
	_ = cluster.Each(set.objects, func(i int, o *resources.Object) error {
		labelled[i] = withAppLabels(sc, o)
		return nil
	})
	input := prepared{objects: lists.Filter(labelled, sc.request.selects)}
	input.leftOut = manifest.Keys(lists.Filter(labelled, func(o *resources.Object) bool { return !sc.request.selects(o) }))
	empty := !slices.ContainsFunc(input.objects, func(o *resources.Object) bool { return !sc.request.isIdleHook(o) })
	if empty && !sc.request.AllowEmpty && !sc.request.noPrune && set.mistakes == nil && !mayBeEmpty(sc) {
		return prepared{}, refusal.Errorf(refusal.EmptyInput, "Trying to apply empty set of resources will result in deletion of resources on cluster. "+
			"Refusing to continue unless %s is specified", option.AllowEmpty)
	}
	if !sc.request.ignoreHelm {
		input.objects, input.hooks = hooks.Split(input.objects)
	}
	return input, nil
}

// mayBeEmpty reports whether the input is a chart, whose values may turn everything off, and the app has nothing to lose.
func mayBeEmpty(sc *scope) bool {
	return sc.release != nil && !slices.ContainsFunc(sc.live.sorted(), func(o *resources.Object) bool { return mayPrune(sc, o) })
}

// withAppLabels returns a copy of a manifest with the app's labels and its nonce.
func withAppLabels(sc *scope, o *resources.Object) *resources.Object {
	if manifest.Unowned(o) {
		return o
	}
	o = o.Clone()
	spec := sc.state.Record.Spec
	sc.config.ApplyLabels(o, spec.LabelKey, spec.LabelValue, metadata.Association(o.Key()), scopes[sc.settings.Scoping])
	metadata.SetNonce(o, sc.request.now)
	if sc.holdsState(o) {
		manifest.SetAnnotation(o, names.StateOf, sc.app.ref.Name)
	}
	return o
}

func (sc *scope) labelling() metadata.Labelling {
	return metadata.Labelling{Key: sc.state.Record.Spec.LabelKey, Scoped: scopes[sc.settings.Scoping] != config.ScopeNone}
}

// previousManifests returns a lookup in the last successful revision, which it reads only if asked.
func previousManifests(sc *scope) func(context.Context, resources.Key) *resources.Object {
	var read sync.Once
	var manifests map[resources.Key]*resources.Object
	return func(ctx context.Context, key resources.Key) *resources.Object {
		read.Do(func() {
			if revision, err := sc.state.LastRevision(ctx, state.Succeeded); err != nil {
				sc.app.warn.err(err)
			} else if revision != nil {
				manifests = lists.Index(revision.Objects, (*resources.Object).Key)
			}
		})
		base, _ := manifest.BaseKey(key)
		if previous := cmp.Or(manifests[key], manifests[base]); previous != nil {
			return withAppLabels(sc, previous)
		}
		return nil
	}
}
