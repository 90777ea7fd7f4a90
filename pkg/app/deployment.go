package app

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// deployment is what a deploy leaves in the app's state.
type deployment struct {
	set *desiredSet
	objectChanges
	newRevision
	masks state.Masks
	inUse stillNeeded
	// imported holds Helm's revisions, which an import stores in place of a new one.
	imported []history.Revision
}

// stateIsCurrent reports whether the record and the history already say all that this deploy would.
func (p *Plan) stateIsCurrent() bool {
	s, r := p.state, p.state.Record
	relabelled, _ := addsLabels(r, p.request.recordLabels)
	_, _, renaming := r.OtherName()
	if !p.helmStateIsCurrent() {
		return false
	}
	return r.Stored() && !s.KilledAtEnd && !renaming && !p.Renames() && r.Lock.Holder == "" && r.Spec.LastChange.Succeeded() && s.Duplicate == nil &&
		r.ConfigMap.GetName() == p.recordName && !relabelled && r.Membership.Equal(p.membership()) && p.releaseIsStored() && p.deployment.masks.AreStored() &&
		r.Mode == p.settings.Mode && r.FieldManager == p.settings.FieldManager && r.Scoping == p.settings.Scoping && r.DeleteHooks == p.hasDeleteHooks() &&
		(s.StoreDenied || r.Stateless || s.Digests.Content == p.deployment.content)
}

// usage is the kinds and namespaces in which the app may have objects.
type usage struct {
	kinds      sets.Set[schema.GroupKind]
	versions   sets.Set[schema.GroupVersion]
	namespaces sets.Set[string]
}

// usage returns that of the manifests, and of the live objects that are not gone.
// A kind that could not be listed stays in it.
func (p *Plan) usage(gone sets.Set[resources.Key]) usage {
	f := usage{sets.KeySet(p.live.unlisted), sets.New[schema.GroupVersion](), sets.New[string]()}
	add := func(o *resources.Object) {
		gvk := o.GroupVersionKind()
		f.kinds.Insert(gvk.GroupKind())
		f.versions.Insert(gvk.GroupVersion())
		f.namespaces.Insert(cmp.Or(o.GetNamespace(), record.ClusterScope))
	}
	if len(p.live.unlisted) > 0 {
		f.namespaces.Insert(p.state.Record.KnownNamespaces()...)
	}
	for key, o := range p.live.objects {
		if !gone.Has(key) && manifest.Deployed(o) {
			add(o)
		}
	}
	for _, change := range p.deployment.changes {
		if !manifest.Unowned(change.Desired) {
			add(change.Desired)
		}
	}
	return f
}

func (f usage) storeIn(r *record.Record) {
	r.Spec.UsedGKs = lists.SortedBy(f.kinds.UnsortedList(), schema.GroupKind.String)
	r.Spec.UsedGVs = lists.SortedBy(f.versions.UnsortedList(), schema.GroupVersion.String)
	r.Spec.LastChange.Namespaces = sets.List(f.namespaces)
	r.Namespaces = sets.List(f.namespaces.Clone().Delete(record.ClusterScope))
}

// describe fills in what the plan of a deploy says beside its steps.
func (p *Plan) describe(d *deployment, unchanged int, remarks []string) {
	p.deployment, p.Unchanged = d, unchanged
	p.Partial, p.Commit = p.request.partial(), d.set.commit()
	p.Chart, p.PreviousChart = d.revision.Chart, chartOf(d.set.previous)
	p.Remarks = slices.Concat(p.describeRename(), p.describeReleaseName(), describeNewNamespaces(p.scope), d.set.Remarks, remarks, d.inUse.remarks)
}
