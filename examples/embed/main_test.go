package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/deployer/deployer/internal/testcluster"
)

func TestDeploysTheShop(t *testing.T) {
	cluster := testcluster.Get(t)
	namespace := cluster.Namespace(t)

	var out strings.Builder
	require.NoError(t, deploy(t.Context(), cluster.Config, namespace, []string{"../shop"}, &out))
	assert.Regexp(t, `(?s)^6 steps, 0 objects unchanged\n.*create job/migration.*create deployment/web`, out.String())

	deployments := schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	web, err := dynamic.NewForConfigOrDie(cluster.Config).Resource(deployments).Namespace(namespace).Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, int64(2), web.Object["status"].(map[string]any)["readyReplicas"])

	out.Reset()
	require.NoError(t, deploy(t.Context(), cluster.Config, namespace, []string{"../shop"}, &out))
	assert.Equal(t, "0 steps, 6 objects unchanged\n", out.String())
}
