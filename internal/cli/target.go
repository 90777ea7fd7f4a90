package cli

import (
	"net/url"

	"github.com/deployer/deployer/internal/ui"
)

// target names the cluster of a connection that has been made.
func (c *connection) target() ui.Target {
	target := ui.Target{Context: c.contextName, Server: c.config.Host}
	if address, err := url.Parse(target.Server); err == nil && address.User != nil {
		address.User = nil
		target.Server = address.String()
	}
	return target
}
