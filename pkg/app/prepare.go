package app

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/resources"
)

// selected returns prepared copies of the manifests that pass the filter.
func (p *planner) selected() []*resources.Object {
	prepared := make([]*resources.Object, len(p.set.objects))
	_ = cluster.Each(p.set.objects, func(i int, o *resources.Object) error {
		prepared[i] = p.prepare(o)
		return nil
	})
	return slices.DeleteFunc(prepared, func(o *resources.Object) bool {
		excluded := !p.request.filter.Matches(o, p.request.now)
		if excluded {
			p.leftOut.Insert(o.Key())
		}
		return excluded
	})
}

// prepare returns a copy of a manifest with the app's labels.
func (p *planner) prepare(o *resources.Object) *resources.Object {
	if manifest.Unowned(o) {
		return o
	}
	o = o.Clone()
	spec := p.state.Record.Spec
	p.config.ApplyLabels(o, spec.LabelKey, spec.LabelValue, kapp.Association(o.Key()), scopes[p.settings.Scoping])
	kapp.SetNonce(o, p.request.now)
	if p.holdsState(o) {
		manifest.SetAnnotation(o, names.StateOf, p.App.Name)
	}
	return o
}

func (p *Plan) holdsState(o *resources.Object) bool {
	return p.state.store != nil && o.Key() == planning.NamespaceKey(p.App.StateNamespace)
}

// inputFor gives a prepared manifest what it takes over from its live object.
func (p *planner) inputFor(o, live *resources.Object) planning.Input {
	in := planning.Input{Desired: o, Live: live, Upcoming: p.upcoming}
	if live != nil && !manifest.Unowned(o) {
		kapp.Renew(o, live, p.request.now)
		p.factory.KeepLaterRestart(o, live)
		in.Digest, in.Adopting = p.state.digests.Objects[o.Key().String()], !p.labelled(live) || !manifest.Deployed(live)
	}
	return in
}

func (p *planner) labelling() kapp.Labelling {
	return kapp.Labelling{Key: p.state.Record.Spec.LabelKey, Scoped: scopes[p.settings.Scoping] != config.ScopeNone}
}

func (p *planner) labelled(live *resources.Object) bool {
	spec := p.state.Record.Spec
	return manifest.HasLabel(live, spec.LabelKey) && manifest.Label(live, spec.LabelKey) == spec.LabelValue
}

// previousManifests returns a lookup in the last successful revision, which it reads only if asked.
func (p *planner) previousManifests() func(context.Context, resources.Key) *resources.Object {
	var read sync.Once
	manifests := map[resources.Key]*resources.Object{}
	return func(ctx context.Context, key resources.Key) *resources.Object {
		read.Do(func() {
			if revision, err := p.state.lastRevision(ctx, succeeded); err != nil {
				p.app.warn.err(err)
			} else if revision != nil {
				for _, o := range revision.Objects {
					manifests[o.Key()] = o
				}
			}
		})
		base, _ := manifest.BaseKey(key)
		previous := cmp.Or(manifests[key], manifests[base])
		if previous == nil {
			return nil
		}
		return p.prepare(previous)
	}
}
