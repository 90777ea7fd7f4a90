package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

// Watch reports what changes in a query's answer after a resourceVersion. It
// fails soon if the server does not answer, and is not retried.
func (c *Client) Watch(ctx context.Context, query Query, resourceVersion string) (watch.Interface, error) {
	matches, err := query.matcher()
	if err != nil {
		return nil, err
	}
	request, err := c.request(ctx, http.MethodGet, Ref{Kind: query.Kind, Namespace: query.Namespace})
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{Watch: true, LabelSelector: query.Labels, FieldSelector: query.Fields, ResourceVersion: resourceVersion, AllowWatchBookmarks: true}
	request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	var events watch.Interface
	err = attemptOnce(ctx, &call{stream: true, urgent: true, timeout: watchTimeout}, func(ctx context.Context) (err error) {
		events, err = request.Watch(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return filteredWatch{watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		o, isObject := event.Object.(*unstructured.Unstructured)
		return event, !isObject || event.Type == watch.Bookmark || event.Type == watch.Error || matches(o)
	})}, nil
}

// filteredWatch drains the events on Stop. The goroutine of watch.Filter would otherwise block for ever on one that nobody takes.
type filteredWatch struct{ watch.Interface }

func (w filteredWatch) Stop() {
	w.Interface.Stop()
	for range w.ResultChan() {
		continue
	}
}

// Logs streams a container's log. Its params are those of the pods/log subresource.
func (c *Client) Logs(ctx context.Context, namespace, pod string, params map[string]string) (stream io.ReadCloser, err error) {
	request := c.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("pods").Name(pod).SubResource("log").SetHeader("Accept", "*/*")
	for name, value := range params {
		request.Param(name, value)
	}
	// Only a 429 is retried. A 500 usually means that the pod's node is down, and should not hold up the other logs.
	throttled := c.retry(ctx, &call{stream: params["follow"] == "true"}, func(ctx context.Context) error {
		if stream, err = request.Stream(ctx); apierrors.IsTooManyRequests(err) || apierrors.IsUnauthorized(err) {
			return err
		}
		return nil
	})
	err = cmp.Or(throttled, err)
	if isPathNotFound(err, pod) {
		return nil, fmt.Errorf("%w: 404 Not Found", errBadAnswer)
	}
	return stream, err
}
