// Package connection opens the connection to a cluster that the other packages
// send their requests through.
package connection

import (
	"cmp"
	"context"

	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/cluster"
)

// Connection is a client for one cluster. It caches the kinds that the cluster
// serves and their schemas. Any number of apps and goroutines may share it.
type Connection cluster.Client

// New returns a connection without sending a request.
func New(config *rest.Config) (*Connection, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, "deployer")
	client, err := cluster.New(config)
	return (*Connection)(client), err
}

// Rediscover reads the cluster's kinds again and forgets the cached schemas.
// Call it before planning an app that needs CRDs which were installed meanwhile.
func (c *Connection) Rediscover(ctx context.Context) error {
	client := (*cluster.Client)(c)
	client.ForgetSchemas()
	_, err := client.Rediscover(ctx)
	return err
}
