package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// User stands for whoever made an imported revision, which Helm does not record.
const User = "Helm"

// Import is a Helm release that is to become an app.
type Import struct {
	*source.HelmRelease
	Kinds *cluster.Kinds
	// AppNamespace is for the manifests that name none.
	AppNamespace string
}

// Placed returns a revision's manifests in their namespaces, whichever version of their kind is served.
func (im Import) Placed(revision source.HelmRevision) (objects []*resources.Object) {
	for _, o := range revision.Objects {
		o = o.Clone()
		if kind, served := im.Kinds.Closest(o.GroupVersionKind()); served && !kind.Namespaced {
			o.SetNamespace("")
		} else {
			o.SetNamespace(cmp.Or(o.GetNamespace(), im.AppNamespace))
		}
		objects = append(objects, o)
	}
	return objects
}

// Shares reports whether any revision names one of the objects. An app may have been rolled back to any of them.
func (im Import) Shares(live map[resources.Key]*resources.Object) bool {
	return slices.ContainsFunc(im.Revisions, func(revision source.HelmRevision) bool {
		return slices.ContainsFunc(im.Placed(revision), func(o *resources.Object) bool { return live[o.Key()] != nil })
	})
}

// Manifests returns one for each object that the release may have left in the cluster: those of all revisions since
// the last success, and the hooks. current holds the ordinary objects of newest, the newest revision's manifests.
func (im Import) Manifests(newest []*resources.Object) (manifests []*resources.Object, current sets.Set[resources.Key]) {
	candidates := slices.DeleteFunc(slices.Clone(newest), hooks.Is)
	current = manifest.Keys(candidates)
	for _, revision := range slices.Backward(im.Revisions) {
		if candidates = append(candidates, im.Placed(revision)...); resultOf(revision) == history.Succeeded {
			break
		}
	}
	seen := sets.New[resources.Key]()
	for _, o := range candidates {
		if o.GetName() != "" && !seen.Has(o.Key()) && !manifest.Unowned(o) {
			seen.Insert(o.Key())
			manifests = append(manifests, o)
		}
	}
	return manifests, current
}

// Adopt plans a change for each of those manifests whose live object is the release's.
func (im Import) Adopt(ctx context.Context, factory *diff.Factory, owner guard.Ownership,
	manifests []*resources.Object, current sets.Set[resources.Key], live map[resources.Key]*resources.Object,
) (_ []*diff.Change, remarks []string, _ error) {
	manifests = slices.DeleteFunc(manifests, func(o *resources.Object) bool {
		why := im.whyNot(owner, o, live[o.Key()])
		if why != "" && current.Has(o.Key()) {
			remarks = append(remarks, fmt.Sprintf("%s %s", o, why))
		}
		return why != ""
	})
	if _, err := owner.Check(manifests, live); err != nil {
		return nil, nil, err
	}
	changes := make([]*diff.Change, len(manifests))
	_ = cluster.Each(manifests, func(i int, o *resources.Object) error {
		if current.Has(o.Key()) {
			changes[i] = factory.Adopt(ctx, o, live[o.Key()])
		} else {
			changes[i] = factory.Label(o, live[o.Key()])
		}
		return nil
	})
	for _, change := range changes {
		if change.Strategy == diff.Skip && current.Has(change.Desired.Key()) {
			remarks = append(remarks, fmt.Sprintf("%s differs from Helm's manifest; it stays as it is, and shows as drift", change.Desired))
		}
	}
	if newest := im.Newest(); resultOf(newest) == history.Unfinished {
		remarks = append(remarks, fmt.Sprintf("Helm's revision %d is %s; make sure that Helm is not still at work", newest.Number, newest.Status))
	}
	return changes, remarks, context.Cause(ctx)
}

// whyNot is empty for an object that is the release's. A failed
// revision may name objects that Helm never got to, or was refused.
func (im Import) whyNot(owner guard.Ownership, o, live *resources.Object) string {
	if live == nil || manifest.Terminating(live) {
		return "does not exist; the next deploy creates it"
	}
	name, namespace := manifest.Annotation(live, names.HelmRelease), manifest.Annotation(live, names.HelmNamespace)
	switch {
	case name == im.Name && namespace == im.Namespace, owner.Owns(live):
		return ""
	case name != "":
		return "belongs to another Helm release, and is left out"
	case hooks.Is(o) && hooks.Is(live), !hooks.Is(o) && resultOf(im.Newest()) == history.Succeeded:
		// Helm does not mark its hooks, and before 3.2 it marked nothing.
		return ""
	}
	return "was not made by this release, and is left out"
}

// Revision describes one of Helm's as the app's, but for its manifests.
func Revision(from source.HelmRevision) history.Revision {
	// Helm's description of a failure quotes the server, which may quote a secret value.
	description, _, _ := strings.Cut(from.Description, ":")
	return history.Revision{
		Number: from.Number, Time: from.Release.Time, User: User, Result: resultOf(from), Description: description,
		Chart: from.Chart, Release: from.Release.Encode(),
	}
}

func resultOf(revision source.HelmRevision) history.Result {
	switch revision.Status {
	case "deployed", "superseded":
		return history.Succeeded
	case "failed":
		return history.Failed
	}
	return history.Unfinished
}
