package history_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// Stores a revision, and reads it back.
func Example() {
	ctx := context.Background()
	restConfig := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	conn := must(connection.New(restConfig))
	store := history.NewStore(conn, os.Getenv("NAMESPACE"), "shop")

	manifests := must(resources.Parse("app.yml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")))
	if err := store.Add(ctx, history.Revision{Number: 1, Time: time.Now(), Result: history.Succeeded, Objects: manifests}, ""); err != nil {
		panic(err)
	}

	for _, listed := range must(store.List(ctx)) {
		revision := must(store.Get(ctx, listed.Number))
		fmt.Println(revision.Number, revision.Result, revision.Objects[0].GetName())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestExample(t *testing.T) {
	assert.Equal(t, "1 succeeded settings\n", testcluster.RunExample(t, Example))
}
