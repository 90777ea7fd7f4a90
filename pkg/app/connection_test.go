package app_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
)

type discoveryCounter struct {
	http.RoundTripper
	count *atomic.Int32
}

func (c discoveryCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/apis" {
		c.count.Add(1)
	}
	return c.RoundTripper.RoundTrip(request)
}

func TestAppsShareAConnection(t *testing.T) {
	target := testcluster.Get(t)
	namespace, config := target.Namespace(t), rest.CopyConfig(target.Config)
	config.WarningHandler = nil
	var discoveries atomic.Int32
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return discoveryCounter{next, &discoveries} })
	conn, err := connection.New(config)
	require.NoError(t, err)

	warnings := make([][]string, 6)
	var deploys errgroup.Group
	for i := range warnings {
		shared, err := app.On(conn, app.Ref{Name: fmt.Sprint("app-", i), Namespace: namespace}, func(text string) { warnings[i] = append(warnings[i], text) })
		require.NoError(t, err)
		// The server warns that an headless Service ignores sessionAffinity.
		objects, err := resources.Parse("app.yml", fmt.Appendf(nil, `{apiVersion: v1, kind: PodTemplate, metadata: {name: t%d},
			template: {spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: web, image: web}]}}}`, i))
		require.NoError(t, err)
		deploys.Go(func() error {
			plan, err := shared.Plan(t.Context(), app.Input{Objects: objects}, app.PlanOptions{SSA: new(true)})
			if err == nil {
				_, err = shared.Apply(t.Context(), plan, app.ApplyOptions{})
			}
			return err
		})
	}
	require.NoError(t, deploys.Wait())
	require.EqualValues(t, 1, discoveries.Load())
	for _, heard := range warnings {
		require.Len(t, heard, 1, "each app hears the warning about its own object")
	}
}
