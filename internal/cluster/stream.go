package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	kjson "sigs.k8s.io/json"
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
	var body io.ReadCloser
	err = attemptOnce(ctx, &call{stream: true, urgent: true, timeout: watchTimeout}, func(ctx context.Context) (err error) {
		body, err = request.Throttle(nil).Stream(ctx) // client-go's rate limit does not cover watches either
		return err
	})
	if err != nil {
		return nil, err
	}
	events := eventDecoder{body, kjson.NewDecoderCaseSensitivePreserveInts(body), matches}
	return watch.NewStreamWatcher(events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

var eventTypes = []watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error}

// eventDecoder decodes each event once. client-go's decoder does so three times, which for the events
// of large CRDs is a fifth of a deploy's work.
type eventDecoder struct {
	body    io.Closer
	stream  kjson.Decoder
	matches func(metav1.Object) bool
}

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	for {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object map[string]any  `json:"object"`
		}
		if err := d.stream.Decode(&event); err != nil {
			return "", nil, err
		}
		switch o := (&unstructured.Unstructured{Object: event.Object}); {
		case !slices.Contains(eventTypes, event.Type) || o.GetKind() == "":
			return "", nil, fmt.Errorf("%w: it holds no event", errBadAnswer)
		case event.Type == watch.Bookmark, event.Type == watch.Error, d.matches(o):
			return event.Type, o, nil
		}
	}
}

func (d eventDecoder) Close() { _ = d.body.Close() }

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
