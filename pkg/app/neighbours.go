package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/resources"
)

// appList is the records that the user may see.
type appList struct {
	records []*record.Record
	// complete means that the cluster holds no others.
	complete bool
}

func (a *App) allApps(ctx context.Context) (apps appList, err error) {
	apps.complete = true
	damaged := func(error) { apps.complete = false }
	if apps.records, err = record.List(ctx, a.client, "", "", damaged); cluster.IsDenied(err) {
		apps.complete = false
		apps.records, err = record.List(ctx, a.client, a.ref.StateNamespace, "", damaged)
	}
	if cluster.IsDenied(err) {
		return apps, nil
	}
	return apps, err
}

func (l appList) withLabel(key, value string) *record.Record {
	if i := slices.IndexFunc(l.records, func(r *record.Record) bool { return r.Spec.LabelKey == key && r.Spec.LabelValue == value }); i >= 0 {
		return l.records[i]
	}
	return nil
}

// namedAppOwns reports whether an object that a labelled app's selector finds
// is a named app's. kapp does not ask.
func (p *Plan) namedAppOwns(o *resources.Object) bool {
	return p.purpose == toDeploy && p.state.Record.Spec.LabelKey != names.AppLabel && !p.request.kapp.Lenient && manifest.Label(o, names.AppLabel) != ""
}
