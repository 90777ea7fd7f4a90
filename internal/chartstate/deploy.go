package chartstate

import (
	"context"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Deploy is what a chart is told of the cluster and of the app's past.
type Deploy struct {
	// Cluster is nil for a render without one.
	Cluster *cluster.Client
	// CRDs will be in the cluster by the time that the app is deployed.
	CRDs []*resources.Object
	// Foresee, if set, is given what each lookup finds in the cluster, and returns what it will find by that time.
	Foresee func(ref cluster.Ref, live []*resources.Object) []*resources.Object
	// AsUnderHelm, if set, returns what a lookup has found with the marks that Helm would have given it.
	AsUnderHelm func(*resources.Object) (*resources.Object, error)

	// Revision is the number that this deploy gets if it changes something.
	Revision int
	// Install means that no deploy of the app has succeeded yet.
	Install bool
	// Retry means that the last deploy failed.
	Retry bool
	// AlwaysRender forbids using the output that the last deploy stored.
	AlwaysRender bool
	// Twin, if set, is a render for another environment, whose time and generated values this one repeats.
	Twin *Release
	// Last returns what the last deploy of a chart stored, or nil. Nil itself stands for a new app.
	Last func() (*Release, error)
	// Deployed, if set, returns the manifests of the last successful revision, in their namespaces.
	Deployed func() ([]*resources.Object, error)
}

// Locate drops the namespace from a lookup of a cluster-wide kind. Nothing is found without a client, of a kind that
// is not served, nor by a name without its namespace.
func Locate(ctx context.Context, client *cluster.Client, ref cluster.Ref) (_ cluster.Ref, findable bool, _ error) {
	if client == nil {
		return ref, false, nil
	}
	kinds, err := client.Kinds(ctx)
	if err != nil {
		return ref, false, err
	}
	kind, served := kinds.Exact(ref.Kind)
	if !served {
		return ref, false, kinds.Failing[ref.Kind.Group]
	}
	if !kind.Namespaced {
		ref.Namespace = ""
	}
	return ref, !kind.Namespaced || ref.Namespace != "" || ref.Name == "", nil
}

// LookUp returns what a chart's lookup finds: the object that ref names, or all of its kind if it has no name.
func LookUp(ctx context.Context, client *cluster.Client, ref cluster.Ref) ([]*resources.Object, error) {
	ref, findable, err := Locate(ctx, client, ref)
	if !findable {
		return nil, err
	}
	if ref.Name == "" {
		list, err := client.List(ctx, cluster.Query{Kind: ref.Kind, Namespace: ref.Namespace})
		return slices.DeleteFunc(list.Items, isAppState), err
	}
	o, err := client.Get(ctx, ref)
	if o == nil {
		return nil, err
	}
	return []*resources.Object{o}, nil
}

// isAppState recognises records and revisions. They change with every deploy, so no lookup lists them.
func isAppState(o *resources.Object) bool {
	for label := range o.GetLabels() {
		if label == "deployer/app" || strings.HasPrefix(label, names.IsAppLabel) {
			return true
		}
	}
	return false
}
