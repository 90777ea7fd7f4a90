package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/deployer/deployer/pkg/resources"
)

// pageSize lets one request list a kind of all but the largest apps.
const pageSize = 5000

// RefTo names an object at its own API version.
func RefTo(o *resources.Object) Ref {
	return Ref{o.GroupVersionKind(), o.GetNamespace(), o.GetName()}
}

// Get returns an object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, ref Ref) (*resources.Object, error) {
	request, err := c.request(ctx, http.MethodGet, ref)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err = c.do(ctx, request, nil, &content); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return resources.New(content), nil
}

// Query selects objects of one kind.
type Query struct {
	Kind schema.GroupVersionKind
	// Namespace is empty for the whole cluster.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	MetadataOnly   bool
}

// List is the answer to a Query, with the version from which to watch it.
type List struct {
	Items           []*resources.Object
	ResourceVersion string
}

// List runs a query. When a continuation expires it starts again, unpaged.
func (c *Client) List(ctx context.Context, query Query) (List, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.page(ctx, query, options)
	})
	pages.PageSize = pageSize
	all, _, err := pages.List(ctx, metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.Fields})
	if err != nil {
		return List{}, err
	}
	var list List
	if list.ResourceVersion, err = meta.NewAccessor().ResourceVersion(all); err != nil {
		return List{}, err
	}
	err = meta.EachListItem(all, func(item runtime.Object) error {
		o := resources.New(item.(*unstructured.Unstructured).Object)
		o.SetGroupVersionKind(query.Kind)
		list.Items = append(list.Items, o)
		return nil
	})
	return list, err
}

// page decodes a list in one pass; the dynamic client takes three.
func (c *Client) page(ctx context.Context, query Query, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	request, err := c.request(ctx, http.MethodGet, Ref{Kind: query.Kind, Namespace: query.Namespace})
	if err != nil {
		return nil, err
	}
	request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if query.MetadataOnly {
		request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	var answer struct {
		Metadata map[string]any   `json:"metadata"`
		Items    []map[string]any `json:"items"`
	}
	if err := c.do(ctx, request, nil, &answer); err != nil {
		return nil, err
	}
	page := &unstructured.UnstructuredList{Object: map[string]any{"metadata": answer.Metadata}}
	for _, item := range answer.Items {
		page.Items = append(page.Items, unstructured.Unstructured{Object: item})
	}
	return page, nil
}

// Watch reports what changes in a query's answer after a resourceVersion.
func (c *Client) Watch(ctx context.Context, query Query, resourceVersion string) (watch.Interface, error) {
	kind, err := c.kind(ctx, query.Kind)
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.Fields, ResourceVersion: resourceVersion, AllowWatchBookmarks: true}
	return c.dynamic.Resource(kind.GroupVersion().WithResource(kind.Resource)).Namespace(query.Namespace).Watch(ctx, options)
}

// Logs streams a container's log. Its params are those of the pods/log subresource.
func (c *Client) Logs(ctx context.Context, namespace, pod string, params map[string]string) (io.ReadCloser, error) {
	request := c.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("pods").Name(pod).SubResource("log")
	for name, value := range params {
		request.Param(name, value)
	}
	return request.SetHeader("Accept", "*/*").Stream(ctx)
}

// do sends a request, after the guard if there is one, and decodes the answer.
func (c *Client) do(ctx context.Context, request *rest.Request, guard func() error, into any) error {
	return c.retry(ctx, func() error {
		if guard != nil {
			if err := guard(); err != nil {
				return err
			}
		}
		result := request.Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		body, _ := result.Raw()
		if err := json.Unmarshal(body, into); err != nil {
			return fmt.Errorf("reading the API server's answer: %w", err)
		}
		return nil
	})
}
