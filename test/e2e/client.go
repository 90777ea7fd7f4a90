package e2e

import (
	"cmp"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
)

// Client returns a client for what the other methods cannot do. Its requests
// are not recorded, and bypass any proxy.
func (e *Env) Client() *dynamic.DynamicClient {
	e.t.Helper()
	client, err := dynamic.NewForConfig(e.admin.Config)
	require.NoError(e.t, err)
	return client
}

// builtIn caches the mappings of Kubernetes' own types. Custom ones are looked
// up each time, since tests change their versions.
var builtIn sync.Map

// mapping finds the resource that serves a type. It returns nil for a type with
// a group that is not served; an unknown one without a group is a typo.
func (e *Env) mapping(wanted schema.GroupVersionResource) *meta.RESTMapping {
	e.t.Helper()
	if cached, ok := builtIn.Load(wanted); ok {
		return cached.(*meta.RESTMapping)
	}
	client, err := discovery.NewDiscoveryClientForConfig(e.admin.Config)
	require.NoError(e.t, err)
	groups, err := restmapper.GetAPIGroupResources(client)
	require.NoError(e.t, err)
	mapper := restmapper.NewDiscoveryRESTMapper(groups)
	kind, err := mapper.KindFor(wanted)
	if meta.IsNoMatchError(err) && wanted.Group != "" {
		return nil
	}
	require.NoError(e.t, err)
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	require.NoError(e.t, err)
	if !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") {
		builtIn.Store(wanted, mapping)
	}
	return mapping
}

// served is mapping for a type that must exist, though its CRD may be brand new.
func (e *Env) served(wanted schema.GroupVersionResource) (mapping *meta.RESTMapping) {
	e.t.Helper()
	e.Eventually("the type "+wanted.String(), func() bool {
		mapping = e.mapping(wanted)
		return mapping != nil
	})
	return mapping
}

func (e *Env) resource(mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	e.t.Helper()
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return e.Client().Resource(mapping.Resource)
	}
	return e.Client().Resource(mapping.Resource).Namespace(cmp.Or(namespace, e.NS))
}

type reference struct {
	namespace, name string
	resource        schema.GroupVersionResource
}

func (e *Env) parse(ref string) reference {
	e.t.Helper()
	parts := strings.Split(e.Expand(ref), "/")
	if len(parts) == 2 {
		parts = append([]string{""}, parts...)
	}
	require.Len(e.t, parts, 3, "%q is not [NAMESPACE/]TYPE/NAME", ref)
	kind := strings.ToLower(parts[1])
	if kind == "crd" {
		kind = "customresourcedefinition"
	}
	return reference{namespace: parts[0], name: parts[2], resource: schema.ParseGroupResource(kind).WithVersion("")}
}

// locate returns the client and the name for a reference.
func (e *Env) locate(ref string) (dynamic.ResourceInterface, string) {
	e.t.Helper()
	r := e.parse(ref)
	return e.resource(e.served(r.resource), r.namespace), r.name
}
