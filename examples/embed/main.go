// Command embed deploys a folder of manifests through package app.
//
//	go run ./examples/embed examples/shop
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
)

func main() {
	config, err := clientcmd.BuildConfigFromKubeconfigGetter("", clientcmd.NewDefaultClientConfigLoadingRules().Load)
	if err == nil {
		err = deploy(context.Background(), config, "default", os.Args[1:], os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, config *rest.Config, namespace string, paths []string, out io.Writer) error {
	shop, err := app.New(config, app.Ref{Name: "shop", Namespace: namespace}, func(warning string) { log.Print(warning) })
	if err != nil {
		return err
	}

	// Planning only reads, so this is the place to review.
	plan, err := shop.Plan(ctx, app.Input{Paths: paths}, app.PlanOptions{SSA: new(true), YieldFields: []string{".spec.replicas"}})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d steps, %d objects unchanged\n", len(plan.Steps), plan.Unchanged)

	_, err = shop.Apply(ctx, plan, app.ApplyOptions{OnEvent: func(event clusterapply.Event) {
		if event.Type == clusterapply.Done {
			fmt.Fprintln(out, event.Step.Op, event.Step.Object())
		}
	}})
	return err
}
