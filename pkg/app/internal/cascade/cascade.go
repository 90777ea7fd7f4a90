// Package cascade finds what the cluster would delete along with an object: the contents of
// a Namespace or CRD, and the dependents that the garbage collector finds by owner reference.
package cascade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Finder searches on behalf of one app.
type Finder struct {
	Client *cluster.Client
	Kinds  *cluster.Kinds
	Record *record.Record
	// Selector matches the app's objects, which are in Live.
	Selector labels.Selector
	Live     map[resources.Key]*resources.Object
	// Apps returns the cluster's app records.
	Apps func() (record.Apps, error)
	// Earlier are objects that other plans delete first.
	Earlier []*resources.Object
}

// Dependents returns what the steps would take along and somebody would miss.
func (f Finder) Dependents(ctx context.Context, steps []*clusterapply.Step) ([]guard.Dependent, error) {
	var deleted []*resources.Object
	for _, step := range steps {
		if guard.Destroys(step) && (!step.Replace || !step.Requests().OrphanDependents) {
			deleted = append(deleted, step.Live)
		}
	}
	if len(deleted) == 0 {
		return nil, nil
	}
	apps, err := f.Apps()
	if err != nil {
		return nil, err
	}
	searches := slices.Concat(f.searchesInside(deleted), f.searchesForOwned(deleted, apps.Records))
	_ = cluster.Each(searches, func(_ int, s *search) error {
		s.list, s.err = s.run(ctx, f.Client)
		return nil
	})
	searches = append(searches, &search{list: cluster.List{Items: f.ownDependents(steps)}})
	collector := &garbageCollector{client: f.Client, kinds: f.Kinds, causes: map[types.UID]*resources.Object{}}
	reported := sets.New[types.UID]()
	for _, o := range slices.Concat(deleted, f.Earlier) {
		collector.causes[o.GetUID()] = o
		reported.Insert(o.GetUID())
	}
	dependents := f.endpointsOfReplaced(ctx, steps)
	for _, s := range searches {
		if s.inconclusive() {
			dependents = append(dependents, guard.Dependent{Description: s.describeFailure()})
		}
		for _, o := range s.list.Items {
			if reported.Has(o.GetUID()) || manifest.Terminating(o) || f.whyItMatters(o, false, apps) == "" {
				continue
			}
			owner := collector.cause(ctx, o)
			if what := f.whyItMatters(o, owner != nil, apps); what != "" && (s.cause != nil || owner != nil) {
				reported.Insert(o.GetUID())
				text := fmt.Sprintf("deleting %s would take along %s, %s", cmp.Or(s.cause, owner), o, what)
				dependents = append(dependents, guard.Dependent{Object: o.Key(), Description: text, Protected: manifest.Protected(o) && manifest.Deployed(o)})
			}
		}
	}
	for _, text := range slices.Concat(collector.unreadable, f.undiscoverable(deleted, apps.Records)) {
		dependents = append(dependents, guard.Dependent{Description: text})
	}
	return dependents, context.Cause(ctx)
}

// ownDependents returns the app's objects that will have an owner once they are updated.
func (f Finder) ownDependents(steps []*clusterapply.Step) []*resources.Object {
	planned := maps.Clone(f.Live)
	for _, step := range steps {
		if step.Op == diff.Update && step.Strategy != diff.Skip && step.After != nil {
			updated := manifest.Shallow(step.Live)
			updated.SetOwnerReferences(step.After.GetOwnerReferences())
			planned[updated.Key()] = updated
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(planned)), func(o *resources.Object) bool { return len(o.GetOwnerReferences()) == 0 })
}

// whyItMatters says why the loss of an object needs consent. It returns nothing for one that a
// controller made for the app. descendant says that the object's owners are deleted.
func (f Finder) whyItMatters(o *resources.Object, descendant bool, apps record.Apps) string {
	ours := f.Selector.Matches(labels.Set(o.GetLabels()))
	switch value := manifest.Label(o, names.AppLabel); {
	case record.IsRecord(o) && o.GetUID() != f.Record.ConfigMap.GetUID():
		return "the record of another app"
	case ours && manifest.Deployed(o):
		return "which the app keeps"
	case value != "" && manifest.Deployed(o):
		if app := apps.WithLabel(names.AppLabel, value); app != nil {
			return fmt.Sprintf("which belongs to app '%s'", app.Name())
		}
		return "which belongs to another app"
	case manifest.Deployed(o):
		return "which belongs to a labelled app, or was orphaned"
	case descendant && o.GetOwnerReferences()[0].Kind == manifest.Pod.Kind:
		return "" // an ephemeral volume
	case manifest.Kind(o) == manifest.PersistentVolumeClaim:
		return "a volume claim that is not this app's"
	case !manifest.BuiltIn(o.GroupVersionKind().Group) && !ours && !descendant:
		return "a custom resource that is not this app's"
	}
	return ""
}
