package diff_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Shows what a server-side apply of one manifest would do, and writes nothing.
func Example() {
	ctx := context.Background()
	restConfig := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	conn := must(connection.New(restConfig))

	service := must(resources.Parse("web.yml", []byte("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")))[0]
	service.SetNamespace(os.Getenv("NAMESPACE"))

	change := must(diff.NewFactory(conn, diff.Options{Mode: diff.SSA}).Diff(ctx, service))
	// The dry run has added the server's defaults.
	fmt.Println(change.Op, change.Object().GetName(), change.After.Object["spec"].(map[string]any)["type"])
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestExample(t *testing.T) {
	assert.Equal(t, "create web ClusterIP\n", testcluster.RunExample(t, Example))
}
