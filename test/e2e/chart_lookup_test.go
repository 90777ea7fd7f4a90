package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALookedUpPasswordIsMasked(t *testing.T) {
	e := NewSSA(t)
	e.Create("admin", Secret("db", "password", "looked-up-password", "username", "postgres", "scheme", "pg"))
	chart := e.Chart(`{{ $db := (lookup "v1" "Secret" .Release.Namespace "db").data }}
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {url: "{{ b64dec $db.scheme }}://{{ b64dec $db.username }}:{{ b64dec $db.password }}@db"}
`)
	// The last of them uses the stored output.
	for _, args := range [][]string{chartArgs(e, chart, "--diff-changes"), {"get", "manifest", "-a", e.App}, {"render", "-a", e.App, "--chart", chart}} {
		shown := e.Run(args...).Stdout
		assert.Contains(t, shown, "pg://postgres:<value not shown", args[0])
		assert.NotContains(t, shown, "looked-up-password", args[0])
	}
	requireNoWrite(t, e, chartArgs(e, chart)...)
}

func TestALookupSeesWhatOthersSetOnTheChartsOwnObject(t *testing.T) {
	e := NewSSA(t)
	deploy := chartArgs(e, e.Chart(`{{ $live := lookup "v1" "Service" .Release.Namespace "web" }}
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  found: "{{ not (empty $live) }}"
  seen: "{{ range dig "status" "loadBalancer" "ingress" list $live }}{{ .ip }}{{ end }}/{{ dig "spec" "publishNotReadyAddresses" false $live }}"
`))
	e.Run(deploy...)
	requireNoWrite(t, e, deploy...)
	e.Patch("balancer", "service/web", `{"spec": {"sessionAffinity": "ClientIP"}}`)
	e.Run(deploy...)
	assert.Equal(t, "false", e.Field("configmap/settings", ".data.found"), "after a change that the chart does not read")

	for _, step := range []struct {
		patch       string
		subresource []string
		want        string
	}{
		{`{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}`, []string{"status"}, "192.0.2.1/false"},
		{`{"spec": {"publishNotReadyAddresses": true}}`, nil, "192.0.2.1/true"},
		{`{"status": {"loadBalancer": {"ingress": null}}}`, []string{"status"}, "/true"},
	} {
		e.Patch("balancer", "service/web", step.patch, step.subresource...)
		e.Run(deploy...)
		assert.Equal(t, step.want, e.Field("configmap/settings", ".data.seen"))
		requireNoWrite(t, e, deploy...)
	}
}
