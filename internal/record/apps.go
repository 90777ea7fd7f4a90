package record

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
)

// Apps are the app records that the user may see.
type Apps struct {
	Records []*Record
	// Complete means that the cluster holds no others.
	Complete bool
}

// VisibleApps lists the records of the whole cluster, or those of one namespace if that is forbidden.
func VisibleApps(ctx context.Context, client *cluster.Client, namespace string) (apps Apps, err error) {
	apps.Complete = true
	damaged := func(error) { apps.Complete = false }
	if apps.Records, err = List(ctx, client, "", "", damaged); cluster.IsDenied(err) {
		apps.Complete = false
		apps.Records, err = List(ctx, client, namespace, "", damaged)
	}
	if cluster.IsDenied(err) {
		return apps, nil
	}
	return apps, err
}

// WithLabel returns the app whose objects carry a label, or nil.
func (a Apps) WithLabel(key, value string) *Record {
	if i := slices.IndexFunc(a.Records, func(r *Record) bool { return r.Spec.LabelKey == key && r.Spec.LabelValue == value }); i >= 0 {
		return a.Records[i]
	}
	return nil
}
