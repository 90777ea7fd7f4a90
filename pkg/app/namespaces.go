package app

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// kindTable knows which kinds are namespaced once the input's CRDs are applied.
type kindTable struct {
	kinds *cluster.Kinds
	crds  map[schema.GroupKind]*resources.Object
	// aggregated are the API versions of the input's APIServices.
	aggregated sets.Set[schema.GroupVersion]
	// tolerate, if set, gets the mistakes that an unchanged object survives.
	tolerate func(error)
}

func (a *App) newKindTable(ctx context.Context, input []*resources.Object) (kindTable, error) {
	kinds, err := a.client.Kinds(ctx)
	table := kindTable{kinds: kinds, crds: map[schema.GroupKind]*resources.Object{}, aggregated: sets.New[schema.GroupVersion]()}
	for _, o := range input {
		if manifest.Kind(o) == manifest.CRD {
			table.crds[manifest.DefinedKind(o)] = o
		} else if version := manifest.AggregatedVersion(o); !version.Empty() {
			table.aggregated.Insert(version)
		}
	}
	return table, err
}

// place gives an object its namespace, or takes it away.
func (t kindTable) place(o *resources.Object, mapNamespace func(written, fallback string) (string, error), fallback string) error {
	if problems := content.IsPathSegmentName(o.GetName()); len(problems) > 0 {
		return o.At("metadata.name").Errorf("its name %s", problems[0])
	}
	namespaced, err := t.namespaced(o)
	if err != nil {
		return o.At("kind").Errorf("%w", err)
	}
	namespace := ""
	if namespaced {
		if namespace, err = mapNamespace(o.GetNamespace(), fallback); err != nil {
			return o.Errorf("%w", err)
		}
	}
	o.SetNamespace(namespace)
	return nil
}

func (t kindTable) namespaced(o *resources.Object) (bool, error) {
	gvk := o.GroupVersionKind()
	kind, served := t.kinds.Exact(gvk)
	if crd := t.crds[gvk.GroupKind()]; crd != nil {
		switch {
		case manifest.Unowned(crd) && served:
			return kind.Namespaced, nil
		case manifest.Versions(crd)[gvk.Version].Served || manifest.Unowned(crd):
			return manifest.String(crd.Object, "spec", "scope") != "Cluster", nil
		}
		err := fmt.Errorf("its CRD (%s) does not serve version %s", crd.Source, gvk.Version)
		if !served || t.tolerate == nil {
			return false, err
		}
		t.tolerate(o.Errorf("%w", err))
	}
	if served {
		return kind.Namespaced, nil
	}
	// Only its server can tell the scope, once it runs. It ignores the namespace of a cluster-wide object.
	if t.aggregated.Has(gvk.GroupVersion()) && !slices.ContainsFunc(t.kinds.All(), func(kind cluster.Kind) bool { return kind.GroupVersion() == gvk.GroupVersion() }) {
		return true, nil
	}
	hint := "check its spelling, or add its CRD to the input"
	if err := t.kinds.Failing[gvk.Group]; err != nil {
		failure := discovery.ErrGroupDiscoveryFailed{Groups: map[schema.GroupVersion]error{gvk.GroupVersion(): err}}
		hint = "its API group is not available: " + failure.Error()
	} else if other, found := t.kinds.Closest(gvk); found {
		hint = "the cluster serves it as " + other.GroupVersion().String()
	}
	return false, fmt.Errorf("Expected to find kind '%s/%s/%s', but did not: %s", gvk.Group, gvk.Version, gvk.Kind, hint)
}

// checkNamespaces reports the namespaces that neither exist nor are in the
// input. The server would only say so halfway through the deploy.
func checkNamespaces(ctx context.Context, sc *scope, input, manifests []*resources.Object, live map[resources.Key]*resources.Object) error {
	needed, known := sets.New[string](), sets.New("")
	if sc.state.Record.Stored() && sc.state.Record.Namespace() == sc.app.ref.StateNamespace {
		known.Insert(sc.app.ref.StateNamespace)
	} else if sc.state.Store != nil {
		needed.Insert(sc.app.ref.StateNamespace)
	}
	for _, o := range slices.Concat(input, sc.comingNamespaces(), sc.request.earlierManifests()) {
		if manifest.Kind(o) == manifest.Namespace {
			known.Insert(o.GetName())
		}
	}
	for _, o := range manifests {
		if live[o.Key()] != nil {
			known.Insert(o.GetNamespace())
		} else if !manifest.Unowned(o) {
			needed.Insert(o.GetNamespace())
		}
	}
	return cluster.Each(sets.List(needed.Difference(known)), func(_ int, name string) error {
		namespace, err := sc.app.client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: name})
		if namespace != nil || cluster.IsDenied(err) {
			return nil
		}
		if err == nil {
			err = fmt.Errorf("namespaces %q not found: create it, or add it to the input", name)
			if name == sc.app.ref.Namespace && !sc.request.lenient {
				err = fmt.Errorf("%w, or pass %s", err, option.CreateNamespace)
			}
		}
		if i := slices.IndexFunc(manifests, func(o *resources.Object) bool { return o.GetNamespace() == name }); i >= 0 {
			return manifests[i].At("metadata.namespace").Errorf("%w", err)
		}
		return fmt.Errorf("the app's state needs a namespace: %w", err)
	})
}

// missingNamespaces returns the Namespaces that PlanOptions.CreateNamespace is
// to make. One that is in the input is an ordinary object.
func (a *App) missingNamespaces(ctx context.Context, r *request, s *state.State, set *desiredSet) ([]*resources.Object, error) {
	if !r.CreateNamespace {
		return nil, nil
	}
	var missing []*resources.Object
	for _, name := range slices.Compact([]string{a.ref.Namespace, a.ref.StateNamespace}) {
		namespace := manifest.Empty(cluster.Namespaces, "", name)
		namespace.SetLabels(map[string]string{"name": name}) // as Helm does; charts select namespaces by it
		// The delete of an instance finds its namespaces by these.
		if r.Project != nil && r.Project.Instance != "" {
			namespace.SetLabels(labels.Merge(namespace.GetLabels(), record.Membership(*r.Project).Labels()))
		}
		holdsRecord := s.Record.Stored() && name == s.Record.Namespace()
		if holdsRecord || slices.ContainsFunc(set.objects, func(o *resources.Object) bool { return o.Key() == namespace.Key() }) {
			continue
		}
		// A user who may not read Namespaces has been given one.
		live, err := a.client.Get(ctx, cluster.RefTo(namespace))
		if err != nil && !cluster.IsDenied(err) {
			return nil, err
		} else if err == nil && live == nil {
			missing = append(missing, namespace)
		}
	}
	return missing, nil
}

func describeNewNamespaces(sc *scope) (remarks []string) {
	for _, namespace := range sc.newNamespaces {
		remarks = append(remarks, fmt.Sprintf("namespace %s is created first, and does not become the app's", namespace.GetName()))
	}
	return remarks
}

// createNamespaces runs ahead of the lock, which needs a namespace. Other apps may be creating the same one.
func (p *Plan) createNamespaces(ctx context.Context) error {
	for _, namespace := range p.newNamespaces {
		if _, err := p.app.client.Create(ctx, namespace, cluster.Write{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating namespace %s: %w", namespace.GetName(), err)
		}
	}
	return nil
}
