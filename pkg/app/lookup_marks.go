package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// Charts tell by Helm's marks which release an object belongs to. The objects must not carry them, or
// Helm would take them over, so only lookups show them.

// asUnderHelm returns chartstate.Deploy.AsUnderHelm for a render of the release with this name.
func (a *App) asUnderHelm(ctx context.Context, r *request, s *state.State, name string, last func() (*chartstate.Release, error)) func(*resources.Object) (*resources.Object, error) {
	apps := sync.OnceValues(func() (record.Apps, error) { return a.visibleApps(ctx) })
	ownerOf := func(label string) (*helm.Owner, error) {
		if label == s.Record.Spec.LabelValue {
			release, _ := last() // the source has judged the error
			return &helm.Owner{Name: name, Namespace: a.ref.Namespace, Release: release}, nil
		}
		for _, p := range r.After {
			if p.deployment != nil && p.release != nil && p.state.Record.Spec.LabelValue == label {
				earlier := p.app.releaseName(p.state, func() (*chartstate.Release, error) { return p.deployment.set.previous, nil })
				return &helm.Owner{Name: cmp.Or(p.request.ReleaseName, earlier), Namespace: p.App.Namespace, Release: p.release}, nil
			}
		}
		all, err := apps()
		holder := all.WithLabel(names.AppLabel, label)
		if holder == nil {
			return nil, err
		}
		type ownerWith string
		return cluster.Once(a.client, ownerWith(label), func() (*helm.Owner, error) { return a.readOwner(ctx, holder) })
	}
	var owners memo.Map[string, *helm.Owner]
	return func(o *resources.Object) (*resources.Object, error) {
		label := manifest.Label(o, names.AppLabel)
		// Controllers copy the label to their own objects. One without a UID is yet to be made by an earlier plan.
		if label == "" || !manifest.Deployed(o) && o.GetUID() != "" {
			return o, nil
		}
		owner, err := owners.Get(label, func() (*helm.Owner, error) { return ownerOf(label) })
		if owner == nil {
			return o, err
		}
		return owner.Marked(o), nil
	}
}

// readOwner returns nil for an app that is known to have no chart.
func (a *App) readOwner(ctx context.Context, holder *record.Record) (*helm.Owner, error) {
	stored, err := history.NewStore(a.connection(), holder.Namespace(), holder.Name()).Release(ctx)
	if err != nil && !cluster.IsDenied(err) && !errors.Is(err, history.ErrDamaged) {
		return nil, fmt.Errorf("reading the chart's release of app '%s': %w", holder.Name(), err)
	} else if err == nil && stored == nil && !holder.Stateless {
		return nil, nil
	}
	owner := &helm.Owner{Name: cmp.Or(holder.ReleaseName, holder.Name()), Namespace: holder.Namespace()}
	if owner.Release, _ = state.DecodeRelease(stored); owner.Release != nil {
		owner.Namespace = cmp.Or(owner.Release.Namespace, owner.Namespace)
	}
	return owner, nil
}
