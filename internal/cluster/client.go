// Package cluster talks to the API server: discovery, reads, writes, watches
// and the retries around them.
package cluster

import (
	"context"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Client is safe for concurrent use.
type Client struct {
	host       string
	rest       *rest.RESTClient
	discovery  *discovery.DiscoveryClient
	transport  *transport
	kinds      *kindCache
	schemas    *schemaCache
	warnings   rest.WarningHandler
	writeCheck func() error
	intercept  Interceptor
	urgent     bool
	batch      *atomic.Pointer[Batch]

	impersonates string
}

// New returns a client without sending a request. The config's warning handler gets only the warnings of writes that
// set Write.Warn. There is no client-side rate limit unless the config sets one.
func New(config *rest.Config) (*Client, error) {
	c := &Client{host: config.Host, transport: newTransport(), kinds: &kindCache{}, schemas: &schemaCache{}, warnings: config.WarningHandler}
	c.impersonates, c.batch = config.Impersonate.UserName, &atomic.Pointer[Batch]{}
	config = dynamic.ConfigFor(config)
	config.WarningHandler = rest.NoWarnings{}
	if config.QPS == 0 {
		config.QPS = -1
	}
	c.transport.install(config)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	httpClient.CheckRedirect = checkRedirect
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	return c, err
}

// Host returns the API server's address.
func (c *Client) Host() string { return c.host }

// Address is Host without any credentials, for showing and storing.
func (c *Client) Address() string {
	address, err := url.Parse(c.host)
	if err != nil || address.User == nil {
		return c.host
	}
	address.User = nil
	return address.String()
}

// Now returns the time by the API server's clock, to within a second, once it
// has answered a request.
func (c *Client) Now() time.Time {
	return time.Now().Add(time.Duration(c.transport.clockOffset.Load()))
}

// WithWriteCheck returns a client that calls writeCheck before every attempt at a write.
func (c *Client) WithWriteCheck(writeCheck func() error) *Client {
	checked := *c
	checked.writeCheck = writeCheck
	return &checked
}

// Urgent returns a client whose requests never queue behind others.
func (c *Client) Urgent() *Client {
	urgent := *c
	urgent.urgent = true
	return &urgent
}

// WithWarnings returns a client that passes the server's warnings to a handler,
// unless the config named one. It shares everything else with c.
func (c *Client) WithWarnings(handler rest.WarningHandler) *Client {
	copied := *c
	if copied.warnings == nil {
		copied.warnings = handler
	}
	return &copied
}

// Impersonates returns the user whom the requests impersonate, if any.
func (c *Client) Impersonates() string { return c.impersonates }

// Ref names one object at one API version.
type Ref struct {
	Kind      schema.GroupVersionKind
	Namespace string
	Name      string
}

// request starts a request for the objects of a kind, or for one of them.
func (c *Client) request(ctx context.Context, verb string, ref Ref) (*rest.Request, error) {
	kind, err := c.kind(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	request := c.rest.Verb(verb).AbsPath(apiRoot(ref.Kind.Group), ref.Kind.Group, ref.Kind.Version).
		NamespaceIfScoped(ref.Namespace, kind.Namespaced && ref.Namespace != "").Resource(kind.Resource).
		MaxRetries(0) // client-go's retries would multiply with those of Client.retry
	if c.urgent {
		request.Throttle(nil)
	}
	if ref.Name != "" {
		request = request.Name(ref.Name)
	}
	return request, nil
}

func apiRoot(group string) string {
	if group == "" {
		return "api"
	}
	return "apis"
}
