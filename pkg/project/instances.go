package project

import (
	"context"

	"github.com/deployer/deployer/pkg/appset"
)

// Instances returns the instances of an environment that exist on its chosen clusters. It needs no value for the
// environment's instance. has is false, and no cluster is asked, if the environment has no such key.
func Instances(ctx context.Context, path string, options Options) (instances []appset.Instance, has bool, _ error) {
	c, err := open(path, options)
	if err != nil || c.file.Environments[options.Environment].Instance.Line == 0 {
		return nil, false, err
	}
	c.clusters = c.file.Clusters(ctx, options.Environment)
	c.checkContexts()
	set := &appset.Set{Name: c.file.Name.Value, Environment: options.Environment, Warn: options.Warn}
	for _, resolved := range c.clusters {
		if c.hasContext(resolved) {
			set.Clusters = append(set.Clusters, clusterOf(c.file, resolved))
		}
	}
	if err := c.file.Err(); err != nil {
		return nil, true, err
	} else if err := options.Kubeconfig.Open(set.Clusters); err != nil {
		return nil, true, err
	}
	instances, err = set.Instances(ctx)
	return instances, true, err
}
