package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/version"

	"github.com/deployer/deployer/pkg/resources"
)

// valuesPerList keeps a request line well under the 8 KB that proxies allow by default.
const valuesPerList = 100

// Batch answers the reads of many callers with few requests. It serves each answer only once, since a caller that
// repeats a read wants fresh data; the second read goes to the server.
//
// It is filled first, and then serves the clients that are given it.
type Batch struct {
	client  *Client
	version func() (version.Info, error)
	// objects holds a *resources.Object by Ref, and nil for one that does not exist.
	objects sync.Map
	// missing is true for a namespace that does not exist, and so holds nothing.
	missing map[string]bool
	// groups has the group of each selector "key=value".
	groups map[string]*labelGroup
	// shared holds a func() (T, error) for each key of [Once].
	shared sync.Map
}

// labelGroup is the values of a label that are listed together.
type labelGroup struct {
	key    string
	values []string
	// lists holds a func() (*groupList, error) by Query.
	lists sync.Map
}

// groupList holds a List by selector. Each is removed when it is served.
type groupList struct{ sync.Map }

// NewBatch returns an empty batch.
func (c *Client) NewBatch(ctx context.Context) *Batch {
	readVersion := sync.OnceValues(func() (version.Info, error) { return c.readVersion(ctx) })
	return &Batch{client: c, missing: map[string]bool{}, groups: map[string]*labelGroup{}, version: readVersion}
}

// Hold makes o the answer to the next Get of ref. Nil means that there is no such object.
func (b *Batch) Hold(ref Ref, o *resources.Object) { b.objects.Store(ref, o) }

// HoldNamespaces reads some namespaces. Every read in one that does not exist is then answered with nothing.
func (b *Batch) HoldNamespaces(ctx context.Context, names []string) {
	missing := make([]bool, len(names))
	_ = Each(names, func(i int, name string) error {
		ref := Ref{Kind: Namespaces, Name: name}
		namespace, err := b.client.Get(ctx, ref)
		if missing[i] = err == nil && namespace == nil; namespace != nil {
			b.Hold(ref, namespace)
		}
		return nil // after a failure, each caller reads for itself
	})
	for i, name := range names {
		b.missing[name] = missing[i]
	}
}

// Group lets one request list a kind for several values of a label.
func (b *Batch) Group(key string, values []string) {
	for some := range slices.Chunk(values, valuesPerList) {
		group := &labelGroup{key: key, values: some}
		for _, value := range some {
			b.groups[key+"="+value] = group
		}
	}
}

// WithBatch returns a client whose reads b answers, where it can. b may be nil. The client shares everything else with c.
func (c *Client) WithBatch(b *Batch) *Client {
	copied := *c
	copied.batch = &atomic.Pointer[Batch]{}
	copied.SetBatch(b)
	return &copied
}

// SetBatch replaces the batch of a client from WithBatch, and of the clients made from it. With nil all reads go to the server.
func (c *Client) SetBatch(b *Batch) { c.batch.Store(b) }

// Batch returns nil if the client has none.
func (c *Client) Batch() *Batch { return c.batch.Load() }

// Once calls read, or under a batch gives all callers with the same key the result of one call, which they must not change.
// It is for reads whose size grows with the number of callers.
func Once[T any](c *Client, key any, read func() (T, error)) (T, error) {
	b := c.Batch()
	if b == nil {
		return read()
	}
	once, _ := b.shared.LoadOrStore(key, sync.OnceValues(read))
	return once.(func() (T, error))()
}

func (b *Batch) get(ref Ref) (_ *resources.Object, answered bool) {
	if b == nil {
		return nil, false
	}
	held, found := b.objects.LoadAndDelete(ref)
	o, _ := held.(*resources.Object)
	return o, found || b.missing[ref.Namespace] || ref.Kind == Namespaces && b.missing[ref.Name]
}

func (b *Batch) list(ctx context.Context, query Query) (_ List, answered bool, _ error) {
	if b == nil {
		return List{}, false, nil
	} else if b.groups[query.Labels] == nil {
		return List{}, b.missing[query.Namespace], nil
	}
	own, group := query.Labels, b.groups[query.Labels]
	query.Labels = group.key + " in (" + strings.Join(group.values, ",") + ")"
	once, _ := group.lists.LoadOrStore(query, sync.OnceValues(func() (*groupList, error) { return group.list(ctx, b.client, query) }))
	lists, err := once.(func() (*groupList, error))()
	if err != nil {
		// The error may come from another caller's objects or context, so this caller sends its own request. Only a
		// transient error, which has already been retried, is returned to all.
		return List{}, IsTransient(err), err
	}
	taken, found := lists.LoadAndDelete(own)
	list, _ := taken.(List)
	return list, found, nil
}

func (g *labelGroup) list(ctx context.Context, client *Client, query Query) (*groupList, error) {
	all, err := client.List(ctx, query)
	if err != nil {
		return nil, err
	}
	items := map[string][]*resources.Object{}
	for _, o := range all.Items {
		value := o.GetLabels()[g.key]
		items[value] = append(items[value], o)
	}
	lists := &groupList{}
	for _, value := range g.values {
		lists.Store(g.key+"="+value, List{items[value], all.ResourceVersion})
	}
	return lists, nil
}
