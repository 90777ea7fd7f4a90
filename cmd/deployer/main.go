// Command deployer deploys Kubernetes manifests as one app.
package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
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
	// Helm's SDK gives its plugins os.Args[0] as $HELM_BIN, and they run it with Helm's commands.
	args := slices.Clone(os.Args)
	os.Args[0] = cmp.Or(os.Getenv("HELM_BIN"), "helm")
	os.Exit(cli.Run(ctx, args, os.Stdin, os.Stdout, os.Stderr))
}
