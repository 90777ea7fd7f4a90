package clusterapply_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Applies a Deployment after the ConfigMap that it may need, and waits until it is ready.
func Example() {
	ctx := context.Background()
	restConfig := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	conn := must(connection.New(restConfig))

	manifests := must(resources.Parse("app.yml", []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
`)))
	factory := diff.NewFactory(conn, diff.Options{Mode: diff.SSA})
	var steps []*clusterapply.Step
	for _, manifest := range manifests {
		manifest.SetNamespace(os.Getenv("NAMESPACE"))
		steps = append(steps, &clusterapply.Step{Change: must(factory.Diff(ctx, manifest)), Wait: clusterapply.Reconcile})
	}

	graph := must(clusterapply.Order(steps, nil))
	must(graph.Apply(ctx, conn, clusterapply.Options{OnEvent: func(event clusterapply.Event) {
		if event.Type == clusterapply.Done {
			fmt.Println(event.Step.Object().GetName(), "is", event.State.Status)
		}
	}}))
	fmt.Println("next time:", must(factory.Diff(ctx, manifests[0])).Op)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestExample(t *testing.T) {
	assert.Equal(t, "settings is ok\nweb is ok\nnext time: noop\n", testcluster.RunExample(t, Example))
}
