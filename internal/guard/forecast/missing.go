package forecast

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/spelling"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// checkReferences reports what a workload's pods need and will not find.
func (r *run) checkReferences(ctx context.Context, w *workload) {
	for name, claim := range manifest.ClaimTemplates(w.stored) {
		if w.Op == diff.Create {
			r.checkStorageClass(ctx, w, name, claim)
		}
	}
	for _, ref := range referencesOf(w.stored) {
		r.checkReference(ctx, w, ref)
	}
}

// checkUnchanged returns the workloads that start no pod now, and from which the run takes what their next pod needs.
func (r *run) checkUnchanged(ctx context.Context, changed []*workload) (unchanged []*workload) {
	taken := r.taken()
	if len(taken) == 0 {
		return nil
	}
	checked := sets.New[resources.Key]()
	for _, w := range changed {
		if w.starts() || w.stored == nil {
			checked.Insert(w.Object().Key())
		}
	}
	for _, app := range r.apps {
		for key, live := range app.Live {
			if kind := key.GroupKind(); !isWorkload(kind) || kind == manifest.Job || kind == manifest.Pod || checked.Has(key) || !manifest.Deployed(live) {
				continue
			}
			step := &clusterapply.Step{Change: &diff.Change{Op: diff.Noop, Desired: app.Manifest(key), Live: live}}
			w := &workload{change: change{step, app}, kind: key.GroupKind(), stored: live}
			for _, c := range r.changes[key] {
				w.stored = c.result()
			}
			if w.stored == nil {
				continue
			}
			for _, ref := range referencesOf(w.stored) {
				if taken.Has(reference{object: ref.object}) || taken.Has(reference{object: ref.object, key: ref.key}) {
					r.checkReference(ctx, w, ref)
				}
			}
			unchanged = append(unchanged, w)
		}
	}
	return unchanged
}

// taken returns the live objects that the run deletes, and the keys that it removes.
func (r *run) taken() sets.Set[reference] {
	taken := sets.New[reference]()
	for key, changes := range r.changes {
		switch first, last := changes[0], changes[len(changes)-1]; {
		case first.Live == nil:
		case last.result() == nil:
			taken.Insert(reference{object: key})
		case key.GroupKind() == manifest.Secret, key.GroupKind() == manifest.ConfigMap:
			for lost := range keysOf(first.Live).Difference(last.keys()) {
				taken.Insert(reference{object: key, key: lost})
			}
		}
	}
	return taken
}

func keysOf(o *resources.Object) sets.Set[string] {
	keys := sets.New[string]()
	if o == nil {
		return keys
	}
	for _, field := range []string{"data", "stringData", "binaryData"} {
		keys.Insert(slices.Collect(maps.Keys(manifest.Map(o.Object, field)))...)
	}
	return keys
}

// keys returns those of the step's result. A Config can hide some from both sides of the diff.
func (c change) keys() sets.Set[string] {
	keys := keysOf(c.result()).Union(keysOf(c.Desired))
	if c.Live != nil && c.Before != nil && !c.Replace {
		return keys.Union(keysOf(c.Live).Difference(keysOf(c.Before)))
	}
	return keys
}

// found is an object as a workload's pods will find it.
type found struct {
	// object is nil if there is none.
	object *resources.Object
	keys   sets.Set[string]
	// own means that the workload's app holds it, and late that the app writes it only once the workload is done.
	own, late bool
}

// find returns false where the object is unknown, or is left to somebody else.
func (r *run) find(ctx context.Context, w *workload, key resources.Key) (f found, known bool) {
	var last *change
	for _, c := range r.changes[key] {
		switch own := c.app == w.app; {
		case c.Op == diff.Exists:
			return f, false
		case own && c.Stage > w.Stage && w.awaited():
			f.own, f.late, f.object = true, true, c.Live
		case own, w.app.After.Has(c.app.ID), w.Op == diff.Noop:
			last = &c
		}
	}
	switch live := w.app.Live[key]; {
	case last != nil:
		// A prune comes last, when the pods have started.
		return found{object: last.result(), keys: last.keys(), own: last.app == w.app && !last.Prune}, true
	case f.late:
	case live != nil:
		f.object, f.own = live, manifest.Deployed(live)
	default:
		var err error
		if f.object, err = r.get(ctx, key); err != nil {
			r.skip("get "+key.Kind, err)
			return f, false
		}
	}
	f.keys = keysOf(f.object)
	return f, true
}

func (r *run) checkReference(ctx context.Context, w *workload, ref reference) {
	f, known := r.find(ctx, w, ref.object)
	if !known || f.object != nil && (ref.key == "" || f.keys.Has(ref.key)) {
		if known && ref.object.GroupKind() == manifest.PersistentVolumeClaim && manifest.String(f.object.Object, "spec", "volumeName") == "" {
			r.checkStorageClass(ctx, w, ref.object.Name, f.object.Object)
		}
		return
	}
	if r.willBeWritten(ctx, w, ref.object, f.object) {
		return
	}
	message := fmt.Sprintf("%s %q does not exist", ref.object.Kind, ref.object.Name)
	if f.object != nil {
		message = fmt.Sprintf("%s %q has no key %q", ref.object.Kind, ref.object.Name, ref.key)
	}
	switch {
	case w.Op == diff.Noop:
		message = "its next pod will not start: after this plan, " + message
	case f.late && (f.object == nil || r.laterHas(ref)):
		message += " when this hook runs, since the plan writes it later"
	case f.object == nil:
		message += suggest(ref.object.Name, r.namesLike(ctx, ref.object))
	default:
		message += suggest(ref.key, sets.List(f.keys))
	}
	w.report(Missing, ref.at, f.own && !r.mayBeWritten(w, ref.object, f.object), "%s", message)
}

func (r *run) laterHas(ref reference) bool {
	return slices.ContainsFunc(r.changes[ref.object], func(c change) bool { return c.result() != nil && c.keys().Has(ref.key) })
}

// checkStorageClass reports a new claim whose class neither exists nor is the mere label of a volume.
func (r *run) checkStorageClass(ctx context.Context, w *workload, name string, claim map[string]any) {
	class := resources.Key{Group: "storage.k8s.io", Kind: "StorageClass", Name: manifest.String(claim, "spec", "storageClassName")}
	if class.Name == "" {
		return
	}
	if f, known := r.find(ctx, w, class); !known || f.object != nil {
		return
	}
	volumes, known := r.afterwards(ctx, manifest.PersistentVolume.WithVersion("v1"), "")
	if known && !slices.ContainsFunc(volumes, func(o *resources.Object) bool {
		return manifest.String(o.Object, "spec", "storageClassName") == class.Name
	}) {
		w.report(Missing, "", false, "StorageClass %q of claim %q does not exist%s", class.Name, name, suggest(class.Name, r.namesLike(ctx, class)))
	}
}

// namesLike returns the names of the objects of the same kind and namespace.
func (r *run) namesLike(ctx context.Context, key resources.Key) (names []string) {
	list, _ := r.tryList(ctx, cluster.Query{Kind: key.GroupKind().WithVersion("v1"), Namespace: key.Namespace, MetadataOnly: true})
	names = lists.Map(list.Items, (*resources.Object).GetName)
	for _, c := range r.byKind[key.GroupKind()] {
		if o := c.result(); o != nil && o.GetNamespace() == key.Namespace {
			names = append(names, o.GetName())
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == key.Name })
}

func suggest(name string, known []string) string {
	if near := spelling.Nearest(name, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
