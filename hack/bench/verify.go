package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/deployer/deployer/internal/manifest"
)

type kinds map[schema.GroupVersionKind]*meta.RESTMapping

// findKinds maps the app's kinds to resources, before its CRDs are installed.
func findKinds(config *rest.Config, a *app) (kinds, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	groups, err := restmapper.GetAPIGroupResources(client)
	if err != nil {
		return nil, err
	}
	builtIn := restmapper.NewDiscoveryRESTMapper(groups)
	crds := a.only(isCRD).objects

	found := kinds{}
	for _, o := range a.objects {
		kind := o.GroupVersionKind()
		if found[kind] == nil {
			found[kind] = definedBy(crds, kind)
		}
		if found[kind] == nil {
			if found[kind], err = builtIn.RESTMapping(kind.GroupKind(), kind.Version); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func definedBy(crds []*object, kind schema.GroupVersionKind) *meta.RESTMapping {
	for _, crd := range crds {
		spec := func(path ...string) string { return manifest.String(manifest.Map(crd.Object, "spec"), path...) }
		if spec("group") != kind.Group || spec("names", "kind") != kind.Kind {
			continue
		}
		mapping := &meta.RESTMapping{Resource: kind.GroupVersion().WithResource(spec("names", "plural")), Scope: meta.RESTScopeNamespace}
		if spec("scope") == "Cluster" {
			mapping.Scope = meta.RESTScopeRoot
		}
		return mapping
	}
	return nil
}

// verify checks that the cluster holds each of the app's objects, with its latest edit.
func (t *trial) verify(ctx context.Context, a *app) error {
	client, err := metadata.NewForConfig(t.cluster.Config)
	if err != nil {
		return err
	}
	type key struct {
		kind            schema.GroupVersionKind
		namespace, name string
	}
	edits := map[key]string{}
	for kind, mapping := range t.kinds {
		list, err := client.Resource(mapping.Resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			edits[key{kind, item.Namespace, item.Name}] = item.Annotations[editAnnotation]
		}
	}
	for _, o := range a.objects {
		switch mark, exists := edits[key{o.GroupVersionKind(), t.namespace(o), o.GetName()}]; {
		case !exists:
			return fmt.Errorf("%s %s was not deployed", o.GetKind(), o.GetName())
		case mark != o.GetAnnotations()[editAnnotation]:
			return fmt.Errorf("%s %s lacks the edit", o.GetKind(), o.GetName())
		}
	}
	return nil
}
