// Command deployer deploys Kubernetes manifests as one app.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	_ "github.com/deployer/deployer/cmd/deployer/internal/gcpace" // paces the garbage collector
	"github.com/deployer/deployer/internal/cli"
)

func main() {
	// Go would otherwise end the process at a write to a closed stdout, with the app's lock held.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal lets the command stop in good order; a second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
