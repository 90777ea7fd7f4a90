package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// deployment is what a deploy leaves in the app's state.
type deployment struct {
	set *desiredSet
	// leftOut are the manifests that a filter excluded.
	leftOut sets.Set[resources.Key]
	// changes are those of all other manifests, the unchanged ones too.
	changes []*planning.Change
	// takesOver means that the app was running before, under another tool or name.
	takesOver bool

	settings   record.Settings
	recordName string
	// relabelled means that the record gets new labels.
	relabelled bool
	// revision lacks its number, time and user. content fingerprints it.
	revision history.Revision
	content  string
}

func (p *planner) newDeployment(set *desiredSet) (*deployment, error) {
	s, r := p.state, p.request
	d := &deployment{set: set, leftOut: sets.New[resources.Key](), recordName: p.App.Name, settings: record.Settings{
		Mode: string(p.Mode), FieldManager: r.manager(s.Record), Scoping: r.scoping(s, p.app.warn),
	}}
	plain := resources.Key{Namespace: p.App.StateNamespace, Kind: "ConfigMap", Name: p.App.Name}
	wanted := slices.ContainsFunc(set.objects, func(o *resources.Object) bool { return o.GetName() == plain.Name && o.Key() == plain })
	if wanted || s.PlainTaken || r.kapp.SuffixedNames || s.Record.ConfigMap.GetName() == p.App.Name+record.Suffix {
		d.recordName += record.Suffix
	}
	trial := record.Record{ConfigMap: s.Record.ConfigMap.Clone()}
	var err error
	d.relabelled, err = trial.AddLabels(r.kapp.RecordLabels)
	return d, err
}

// describeRevision works out the app's whole desired set. A partial deploy
// merges into the revision before it.
func (p *planner) describeRevision(ctx context.Context) error {
	p.revision = history.Revision{Mode: p.Mode, Objects: p.set.withDocuments(), YieldFields: p.request.YieldFields, PlannedAt: p.request.now}
	if p.Partial {
		previous, err := p.state.lastRevision(ctx, succeeded)
		if errors.Is(err, history.ErrDamaged) {
			p.app.warn.err(err)
		} else if err != nil {
			return err
		}
		p.mergeInto(previous)
	}
	contents := make([]map[string]any, len(p.revision.Objects))
	for i, o := range p.revision.Objects {
		contents[i] = o.Object
	}
	p.content = digest.Of(contents, p.revision.Partial, strings.Join(p.revision.YieldFields, "\n"))
	return nil
}

func (p *planner) mergeInto(previous *history.Revision) {
	objects := slices.DeleteFunc(slices.Clone(p.set.objects), func(o *resources.Object) bool { return p.leftOut.Has(o.Key()) })
	documents := p.set.config.Documents()
	// After a deploy that could store no revision, the stored manifests are out of date.
	outdated := p.state.Record.Stateless
	p.revision.Partial = (previous == nil || outdated) && len(p.survey.live) > 0 || previous != nil && previous.Partial
	if previous != nil {
		p.revision.YieldFields = p.request.yieldsWith(previous)
		superseded := sets.New[resources.Key]()
		for _, o := range objects {
			superseded.Insert(o.Key())
		}
		for _, step := range p.steps {
			if base, _ := manifest.BaseKey(step.Object().Key()); step.Op == diff.Delete {
				superseded.Insert(step.Object().Key(), base)
			}
		}
		// The stored Config passed these checks when it was deployed.
		if cfg, earlier, err := config.Extract(previous.Objects, func(error) {}); err == nil {
			objects = append(objects, slices.DeleteFunc(earlier, func(o *resources.Object) bool { return outdated || superseded.Has(o.Key()) })...)
			if len(documents) == 0 {
				documents = cfg.Documents()
			}
		}
	}
	sortByKey(objects)
	p.revision.Objects = slices.Concat(objects, documents)
}

// stateIsCurrent reports whether the record and the history already say all that this deploy would.
func (p *Plan) stateIsCurrent() bool {
	s, d := p.state, p.deployment
	r := s.Record
	return r.Stored() && r.Lock.Holder == "" && r.Spec.LastChange.Succeeded() && s.Leftover == nil &&
		r.ConfigMap.GetName() == d.recordName && !d.relabelled &&
		r.Mode == d.settings.Mode && r.FieldManager == d.settings.FieldManager && r.Scoping == d.settings.Scoping &&
		(s.blind || r.Stateless || s.digests.Content == d.content)
}

// footprint is the kinds and namespaces in which the app may have objects.
type footprint struct {
	kinds      sets.Set[schema.GroupKind]
	versions   sets.Set[schema.GroupVersion]
	namespaces sets.Set[string]
}

// footprint covers the manifests and the live objects, but for those of gone.
// A kind that could not be listed keeps its place.
func (p *Plan) footprint(gone sets.Set[resources.Key]) footprint {
	f := footprint{sets.KeySet(p.survey.unlisted), sets.New[schema.GroupVersion](), sets.New[string]()}
	add := func(o *resources.Object) {
		gvk := o.GroupVersionKind()
		f.kinds.Insert(gvk.GroupKind())
		f.versions.Insert(gvk.GroupVersion())
		f.namespaces.Insert(cmp.Or(o.GetNamespace(), record.ClusterScope))
	}
	if len(p.survey.unlisted) > 0 {
		f.namespaces.Insert(p.state.Record.KnownNamespaces()...)
	}
	for key, o := range p.survey.live {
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

func (f footprint) storeIn(r *record.Record) {
	r.Spec.UsedGKs = sortedByText(f.kinds)
	r.Spec.UsedGVs = sortedByText(f.versions)
	r.Spec.LastChange.Namespaces = sets.List(f.namespaces)
	r.Namespaces = sets.List(f.namespaces.Clone().Delete(record.ClusterScope))
}

func sortedByText[T interface {
	comparable
	fmt.Stringer
}](set sets.Set[T]) []T {
	sorted := set.UnsortedList()
	slices.SortFunc(sorted, func(a, b T) int { return cmp.Compare(a.String(), b.String()) })
	return sorted
}
