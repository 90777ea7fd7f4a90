package app

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// The record remembers which objects existed before they became the app's. A rollback
// does not prune those, and a chart's crds/ takes nothing away from them.

// wasAdopted reports whether one of the app's objects was made by somebody else.
func (sc *scope) wasAdopted(live *resources.Object) bool {
	_, found := slices.BinarySearch(sc.state.Record.Adopted, record.ObjectID(live.Key()))
	return found || sc.predatesApp(live)
}

// predatesApp finds what an earlier release adopted and did not record. An app's label is the time of its first
// deploy, by the user's clock, and a rename makes a new record. An imported app's revisions are older than both.
func (sc *scope) predatesApp(live *resources.Object) bool {
	r, created := sc.state.Record, live.GetCreationTimestamp().Time
	label, _ := strconv.ParseInt(r.Spec.LabelValue, 10, 64) // any other label is no evidence
	// The server cuts its times to the second.
	before := func(at time.Time) bool { return created.Before(at.Truncate(time.Second)) }
	return before(time.Unix(0, label)) && before(r.ConfigMap.GetCreationTimestamp().Time) && (sc.request.storedAt.IsZero() || before(sc.request.storedAt))
}

// adoptedAfter returns the record's Adopted for a deploy with these changes.
func adoptedAfter(sc *scope, changes []*diff.Change) []string {
	ids := sets.New(sc.state.Record.Adopted...)
	if len(ids) > 0 && len(sc.live.unlisted) == 0 {
		live := sets.New[string]()
		for key := range sc.live.objects {
			live.Insert(record.ObjectID(key))
		}
		ids = ids.Intersection(live)
	}
	owner := ownership(sc)
	for _, change := range changes {
		// No revision lies before the first deploy, which may adopt thousands of objects.
		matters := sc.state.Exists || manifest.Kind(change.Desired) == manifest.CRD
		if matters && change.Op == diff.Update && change.Live != nil && !owner.Owns(change.Live) {
			ids.Insert(record.ObjectID(change.Live.Key()))
		}
	}
	return sets.List(ids)
}

// withoutMovedOut returns the manifests of a rollback without those whose objects have since moved to another app.
func withoutMovedOut(ctx context.Context, sc *scope, set *desiredSet) (*desiredSet, error) {
	if !sc.request.rollsBack() {
		return set, nil
	}
	live, _, err := findLive(ctx, sc, slices.DeleteFunc(slices.Clone(set.objects), func(o *resources.Object) bool {
		return sc.live.objects[o.Key()] != nil || manifest.Unowned(o) || sc.request.isHook(o) || sc.release.HasCRD(o)
	}))
	if err != nil || len(live) == 0 {
		return set, err
	}
	apps, err := sc.apps()
	if err != nil {
		return nil, err
	}
	rest, owner := *set, ownership(sc)
	rest.objects = slices.DeleteFunc(slices.Clone(set.objects), func(o *resources.Object) bool {
		existing := live[o.Key()]
		if existing == nil || owner.Owns(existing) || owner.MayAdopt(existing) {
			return false
		}
		holder := apps.WithLabel(names.AppLabel, manifest.Label(existing, names.AppLabel))
		if holder != nil {
			sc.app.warn(fmt.Sprintf("%s has moved to app '%s', and is left as it is; to take it back, pass %s %[2]s", o, holder.Name(), option.AdoptFrom))
		}
		return holder != nil
	})
	return &rest, nil
}
