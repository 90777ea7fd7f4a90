// Command embedchart deploys a Helm chart through package app, and says why if it does not get ready.
//
//	go run ./examples/embedchart examples/chart replicaCount=3
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/source/chart"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: embedchart CHART [KEY=VALUE]...")
	}
	config, err := clientcmd.BuildConfigFromKubeconfigGetter("", clientcmd.NewDefaultClientConfigLoadingRules().Load)
	if err == nil {
		err = deploy(context.Background(), config, "default", &chart.Source{Ref: os.Args[1], Values: chart.Values{Set: os.Args[2:]}}, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, config *rest.Config, namespace string, from *chart.Source, out io.Writer) error {
	web, err := app.New(config, app.Ref{Name: "web", Namespace: namespace}, func(warning string) { log.Print(warning) })
	if err != nil {
		return err
	}
	plan, err := web.Plan(ctx, app.Input{Source: from}, app.PlanOptions{})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s: %d steps, %d objects unchanged\n", plan.Chart, len(plan.Steps), plan.Unchanged)

	if _, err := web.Apply(ctx, plan, app.ApplyOptions{}); err != nil {
		return errors.Join(err, explain(ctx, web, out))
	}
	fmt.Fprint(out, plan.Notes())
	return nil
}

func explain(ctx context.Context, web *app.App, out io.Writer) error {
	status, err := web.PlanStatus(ctx, app.PlanOptions{})
	if err != nil {
		return err
	}
	for _, o := range status.Unready() {
		for _, finding := range status.Diagnose(ctx, o) {
			// The message comes from the cluster, so it is quoted for the terminal.
			fmt.Fprintf(out, "%s: %q\n", finding.Object, finding.Message)
		}
	}
	return nil
}
