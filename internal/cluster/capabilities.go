package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/version"
)

// Version returns the API server's version.
func (c *Client) Version(ctx context.Context) (version.Info, error) {
	if b := c.Batch(); b != nil {
		return b.version()
	}
	return c.readVersion(ctx)
}

func (c *Client) readVersion(ctx context.Context) (version.Info, error) {
	var info version.Info
	decode := func(body io.Reader) error { return json.NewDecoder(body).Decode(&info) }
	if err := c.do(ctx, Ref{}, c.rest.Get().AbsPath("/version"), nil, decode); err != nil {
		return info, fmt.Errorf("reading the cluster's version: %w", err)
	}
	return info, nil
}

// All returns every kind at every version that is served, in no order.
func (k *Kinds) All() []Kind {
	var all []Kind
	for _, versions := range k.versions {
		all = append(all, versions...)
	}
	return all
}
