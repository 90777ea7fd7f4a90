package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
)

// ErrUnknownKind means that the server does not serve a kind at a version.
var ErrUnknownKind = errors.New("the cluster does not serve this kind")

// The kinds that hold an app's state. Requests for ConfigMaps and Secrets need no discovery.
var (
	ConfigMaps = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	Secrets    = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
	Namespaces = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
)

// Kind is one version of a kind that the server serves.
type Kind struct {
	schema.GroupVersionKind
	Resource   string
	Namespaced bool
	Listable   bool
}

// Kinds is what discovery found.
type Kinds struct {
	// versions lists each kind's served versions, the preferred one first.
	versions map[schema.GroupKind][]Kind
	// Failing holds the API groups that did not answer.
	Failing map[string]error
	// Names holds each GROUP/VERSION, and GROUP/VERSION/KIND for the kinds of its resources and subresources.
	Names sets.Set[string]

	hasStatus    sets.Set[schema.GroupVersionKind]
	readyColumns sync.Map
}

// Exact returns a kind at one version.
func (k *Kinds) Exact(gvk schema.GroupVersionKind) (Kind, bool) {
	for _, kind := range k.versions[gvk.GroupKind()] {
		if kind.Version == gvk.Version {
			return kind, true
		}
	}
	return Kind{}, false
}

// Closest returns a kind at the given version if it is served, or else at the preferred one.
func (k *Kinds) Closest(gvk schema.GroupVersionKind) (Kind, bool) {
	if kind, found := k.Exact(gvk); found {
		return kind, true
	}
	if versions := k.versions[gvk.GroupKind()]; len(versions) > 0 {
		return versions[0], true
	}
	return Kind{}, false
}

// Listable returns, at its preferred version, every kind that could hold a deployed object.
func (k *Kinds) Listable() []Kind {
	var kinds []Kind
	for gk, versions := range k.versions {
		// These carry labels that they were not deployed with, or ignore selectors.
		skipped := gk.Kind == "Event" && (gk.Group == "" || gk.Group == "events.k8s.io") ||
			gk.Kind == "ComponentStatus" || gk.Kind == "CiliumIdentity" || gk.Group == "metrics.k8s.io"
		if versions[0].Listable && !skipped {
			kinds = append(kinds, versions[0])
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.String(), b.String()) })
	return kinds
}

type kindCache struct {
	sync.Mutex
	kinds   *Kinds
	started time.Time
	// known holds each kind that any discovery has found, so that requests for it can still be sent. Only the server's
	// response tells whether a kind that has left discovery is gone, or back again.
	known sync.Map
}

// Kinds runs discovery once. A failing API group is not an error.
func (c *Client) Kinds(ctx context.Context) (*Kinds, error) {
	return c.kindsSince(ctx, time.Time{})
}

// Rediscover runs discovery again. Concurrent callers share one run.
func (c *Client) Rediscover(ctx context.Context) (*Kinds, error) {
	return c.kindsSince(ctx, time.Now())
}

func (c *Client) kindsSince(ctx context.Context, since time.Time) (*Kinds, error) {
	c.kinds.Lock()
	defer c.kinds.Unlock()
	if c.kinds.kinds != nil && !c.kinds.started.Before(since) {
		return c.kinds.kinds, nil
	}
	started := time.Now()
	err := c.retry(ctx, &call{}, func(ctx context.Context) error {
		groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
		failing, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
		if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) || apierrors.IsNotFound(err) {
			return fmt.Errorf("%w: %s", errBadAnswer, err.Error())
		} else if err != nil && !partial {
			return err
		}
		kinds := indexKinds(groups, lists, failing)
		// client-go treats a 404 for /api, or any other JSON there, as an empty list of kinds.
		if _, found := kinds.Exact(ConfigMaps); !found || len(groups) < 2 {
			return fmt.Errorf("%w: it lacks the built-in kinds", errBadAnswer)
		}
		for _, versions := range kinds.versions {
			for _, kind := range versions {
				c.kinds.known.Store(kind.GroupVersionKind, kind)
			}
		}
		c.kinds.kinds, c.kinds.started = kinds, started
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("discovering the cluster's kinds: %w", err)
	}
	return c.kinds.kinds, nil
}

func indexKinds(groups []*metav1.APIGroup, lists []*metav1.APIResourceList, failing map[schema.GroupVersion]error) *Kinds {
	kinds := &Kinds{versions: map[schema.GroupKind][]Kind{}, Failing: map[string]error{}, Names: sets.New[string](), hasStatus: sets.New[schema.GroupVersionKind]()}
	for gv, err := range failing {
		kinds.Failing[gv.Group] = err
	}
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	// A group lists its versions in order of preference.
	for _, group := range groups {
		for _, version := range group.Versions {
			kinds.Names.Insert(version.GroupVersion)
			for _, resource := range served[version.GroupVersion] {
				kinds.Names.Insert(version.GroupVersion + "/" + resource.Kind)
				gvk := schema.GroupVersionKind{Group: group.Name, Version: version.Version, Kind: resource.Kind}
				if strings.HasSuffix(resource.Name, "/status") {
					kinds.hasStatus.Insert(gvk)
				}
				if strings.Contains(resource.Name, "/") {
					continue
				}
				kind := Kind{gvk, resource.Name, resource.Namespaced, slices.Contains(resource.Verbs, "list")}
				kinds.versions[gvk.GroupKind()] = append(kinds.versions[gvk.GroupKind()], kind)
			}
		}
	}
	return kinds
}

func (c *Client) kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	switch gvk {
	case ConfigMaps:
		return Kind{gvk, "configmaps", true, true}, nil
	case Secrets:
		return Kind{gvk, "secrets", true, true}, nil
	case Namespaces:
		return Kind{gvk, "namespaces", false, true}, nil
	}
	kinds, err := c.Kinds(ctx)
	if err != nil {
		return Kind{}, err
	}
	if kind, found := kinds.Exact(gvk); found {
		return kind, nil
	}
	if kind, found := c.kinds.known.Load(gvk); found {
		return kind.(Kind), nil
	}
	if err := kinds.Failing[gvk.Group]; err != nil {
		return Kind{}, fmt.Errorf("%w now: %s %s: %s", ErrUnknownKind, gvk.GroupVersion(), gvk.Kind, err.Error())
	}
	return Kind{}, fmt.Errorf("%w: %s %s", ErrUnknownKind, gvk.GroupVersion(), gvk.Kind)
}
