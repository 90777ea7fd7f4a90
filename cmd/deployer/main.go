// Command deployer deploys Kubernetes manifests as one app.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/deployer/deployer/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets the command stop in good order; a second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
