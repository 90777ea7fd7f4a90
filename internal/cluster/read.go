package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// pageSize is large enough that, for all but the largest apps, one request lists all objects of a kind.
const pageSize = 5000

// RefTo names an object at its own API version.
func RefTo(o *resources.Object) Ref {
	return Ref{o.GroupVersionKind(), o.GetNamespace(), o.GetName()}
}

// Get returns an object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, ref Ref) (*resources.Object, error) {
	if o, answered := c.Batch().get(ref); answered {
		return o, nil
	}
	request, err := c.request(ctx, http.MethodGet, ref)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	err = c.do(ctx, ref, request, nil, func(body io.Reader) (err error) {
		if content, err = decodeObject(body); err == nil && manifest.String(content, "metadata", "name") != ref.Name {
			return errors.New("it holds another object")
		}
		return err
	})
	if IsGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return resources.New(content), nil
}

// GetAtAnyVersion is Get for an object whose API version may no longer be served.
func (c *Client) GetAtAnyVersion(ctx context.Context, ref Ref) (o *resources.Object, err error) {
	err = c.atServedVersion(ctx, ref, func(ref Ref) (err error) {
		o, err = c.Get(ctx, ref)
		return err
	})
	return o, err
}

// Query selects objects of one kind.
type Query struct {
	Kind schema.GroupVersionKind
	// Namespace is empty for the whole cluster.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	MetadataOnly   bool
	// Limit, if set, lists no more than that many.
	Limit int
}

// matcher returns the query's test of an object's namespace and labels. It is
// applied to every answer, because some aggregated APIs ignore selectors.
func (q Query) matcher() (func(metav1.Object) bool, error) {
	selector, err := labels.Parse(q.Labels)
	return func(o metav1.Object) bool {
		elsewhere := q.Namespace != "" && o.GetNamespace() != "" && o.GetNamespace() != q.Namespace
		return !elsewhere && (selector.Empty() || selector.Matches(labels.Set(o.GetLabels())))
	}, err
}

// List is the answer to a Query, with the version from which to watch it.
type List struct {
	// Items share equal parts of their spec, status and managedFields, so clone one before editing those.
	Items           []*resources.Object
	ResourceVersion string
}

// List runs a query. If a continue token expires, it lists again without paging. A kind that has been removed since
// discovery has no objects.
func (c *Client) List(ctx context.Context, query Query) (List, error) {
	if list, answered, err := c.Batch().list(ctx, query); answered {
		return list, err
	}
	matches, err := query.matcher()
	if err != nil {
		return List{}, err
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := c.page(ctx, query, options)
		if err == nil && query.Limit > 0 {
			page.SetContinue("")
		}
		return page, err
	})
	pages.PageSize = int64(cmp.Or(query.Limit, pageSize))
	all, _, err := pages.List(ctx, metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.Fields})
	if IsGone(err) {
		return List{}, nil
	} else if err != nil {
		return List{}, err
	}
	var list List
	if list.ResourceVersion, err = meta.NewAccessor().ResourceVersion(all); err != nil {
		return List{}, err
	}
	err = meta.EachListItem(all, func(item runtime.Object) error {
		o := resources.New(item.(*unstructured.Unstructured).Object)
		o.SetGroupVersionKind(query.Kind)
		if matches(o) {
			list.Items = append(list.Items, o)
		}
		return nil
	})
	return list, err
}

// page requests one page of a list.
func (c *Client) page(ctx context.Context, query Query, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	ref := Ref{Kind: query.Kind, Namespace: query.Namespace}
	request, err := c.request(ctx, http.MethodGet, ref)
	if err != nil {
		return nil, err
	}
	request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if query.MetadataOnly {
		request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	var page *unstructured.UnstructuredList
	err = c.do(ctx, ref, request, nil, func(body io.Reader) (err error) {
		page, err = decodeList(body)
		return err
	})
	return page, err
}

// Names returns the names of the objects that a query finds, with one request for at most limit of them. It
// returns nil if there are more.
func (c *Client) Names(ctx context.Context, query Query, limit int) (sets.Set[string], error) {
	query.MetadataOnly = true
	page, err := c.page(ctx, query, metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.Fields, Limit: int64(limit)})
	if err != nil || page.GetContinue() != "" {
		return nil, err
	}
	names := sets.New[string]()
	for _, item := range page.Items {
		names.Insert(item.GetName())
	}
	return names, nil
}
