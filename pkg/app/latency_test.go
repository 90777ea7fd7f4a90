package app_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// A LoadBalancer Service stays unready until somebody gives it an address.
const gateAndDependent = `
apiVersion: v1
kind: Service
metadata: {name: gate-%[1]d, annotations: {kapp.k14s.io/change-group: gate}}
spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dependent-%[1]d, annotations: {kapp.k14s.io/change-rule: upsert after upserting gate}}
`

// BenchmarkDependentStart times from the request that makes an object ready to the start of its dependent.
func BenchmarkDependentStart(b *testing.B) {
	target := testcluster.Get(b)
	services := dynamic.NewForConfigOrDie(target.Config).Resource(schema.GroupVersionResource{Version: "v1", Resource: "services"})
	deployer, err := app.New(target.Config, app.Ref{Name: "latency", Namespace: target.Namespace(b)}, nil)
	require.NoError(b, err)

	var total, worst time.Duration
	for i := 0; b.Loop(); i++ {
		objects, err := resources.Parse("app.yml", fmt.Appendf(nil, gateAndDependent, i))
		require.NoError(b, err)
		plan, err := deployer.Plan(b.Context(), app.Input{Objects: objects}, app.PlanOptions{})
		require.NoError(b, err)

		var ready time.Time
		_, err = deployer.Apply(b.Context(), plan, app.ApplyOptions{OnEvent: func(event clusterapply.Event) {
			switch {
			case event.Step.Prune:
			case event.Type == clusterapply.Waiting:
				ready = time.Now()
				address := []byte(`{"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}}}`)
				_, err := services.Namespace(event.Object.GetNamespace()).
					Patch(b.Context(), event.Object.GetName(), types.MergePatchType, address, metav1.PatchOptions{}, "status")
				require.NoError(b, err)
			case event.Type == clusterapply.Applying && event.Step.Object().GetKind() == "ConfigMap":
				total, worst = total+time.Since(ready), max(worst, time.Since(ready))
			}
		}})
		require.NoError(b, err)
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "mean-ms")
	b.ReportMetric(worst.Seconds()*1000, "worst-ms")
}
