package appset

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/option"
)

func (c *Cluster) client() *cluster.Client { return (*cluster.Client)(c.Conn) }

func (c *Cluster) server() string {
	if c.Conn == nil {
		return ""
	}
	return c.client().Address()
}

// Check makes sure that every chosen cluster answers, and is the one that the
// file states. Each of the Plan methods begins with it.
func (s *Set) Check(ctx context.Context) error {
	err := identify(ctx, s.Clusters)
	var others []string
	for _, c := range s.Clusters {
		if c.id != "" {
			others = append(others, c.Context)
		}
	}
	if err != nil && len(others) > 0 && ctx.Err() == nil {
		return fmt.Errorf("%w\nNothing was changed. To work on the others only, pass %s %s.", err, option.Contexts, shell.Quote(strings.Join(others, ",")))
	}
	return err
}

func identify(ctx context.Context, clusters []*Cluster) error {
	return cluster.Each(clusters, func(_ int, c *Cluster) (err error) {
		if c.Conn == nil {
			return fmt.Errorf("context %s: the project was loaded without a kubeconfig", c.Context)
		}
		go c.client().Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
		c.id, err = c.identify(ctx)
		return err
	})
}

// differsFrom reports whether two contexts are known to lead to different clusters.
// Addresses cannot tell, since a cluster may have several.
func (c *Cluster) differsFrom(other *Cluster) bool {
	return c.id != other.id && c.id != c.server() && other.id != other.server()
}

func (c *Cluster) identify(ctx context.Context) (string, error) {
	system, err := c.client().Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: "kube-system"})
	var uid string
	if system != nil {
		uid = string(system.GetUID())
	}
	switch {
	case err != nil && !cluster.IsDenied(err):
		return "", fmt.Errorf("context %s: cannot reach the cluster at %s: %w", c.Context, c.server(), err)
	case c.UID == "" || c.UID == uid:
		return cmp.Or(uid, c.server()), nil
	case err != nil:
		return "", fmt.Errorf("%s: cannot check the id of context %s: %w", c.UIDSource, c.Context, err)
	}
	return "", fmt.Errorf("%s: context %s leads to another cluster: the one at %s has the id %q, not %q", c.UIDSource, c.Context, c.server(), uid, c.UID)
}

// Kubeconfig leads from contexts to clusters.
type Kubeconfig struct {
	Contexts []string
	// Connect is called once for each context that is used, and never concurrently.
	Connect func(context string) (*connection.Connection, error)
}

// Open gives each cluster its connection. A nil Kubeconfig gives none.
func (k *Kubeconfig) Open(clusters []*Cluster) (err error) {
	if k == nil {
		return nil
	}
	for _, c := range clusters {
		if c.Conn, err = k.Connect(c.Context); err != nil {
			return c.named(err)
		}
	}
	return nil
}

// named adds the cluster's context, if it has one, to an error.
func (c *Cluster) named(err error) error {
	if c.Context == "" {
		return err
	}
	return fmt.Errorf("context %s: %w", c.Context, err)
}
