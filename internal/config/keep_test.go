package config

import "testing"

// These stand, as the wanted result, for the live and the desired object.
const (
	asLive    = "<live>"
	asDesired = "<desired>"
)

func TestBuiltinRebase(t *testing.T) {
	const (
		hooks = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration"
		crd   = "apiextensions.k8s.io/v1 CustomResourceDefinition"
		api   = "apiregistration.k8s.io/v1 APIService"
		role  = "rbac.authorization.k8s.io/v1 ClusterRole"
		token = "type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: "
		pull  = "metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: ''"
	)
	for name, c := range map[string]rebaseCase{
		"metadata is live but for labels and annotations": {"v1 ConfigMap", "metadata: {labels: {a: new}}",
			"metadata: {uid: u, labels: {b: old}, annotations: {c: old}}, data: {k: v}", "metadata: {uid: u, labels: {a: new}}"},
		"finalizers and owners are joined": {"v1 ConfigMap", "metadata: {finalizers: [b, c], ownerReferences: [{uid: u2, name: new}, {uid: u3}]}",
			"metadata: {finalizers: [a, b], ownerReferences: [{uid: u1}, {uid: u2}]}",
			"metadata: {finalizers: [a, b, c], ownerReferences: [{uid: u1}, {uid: u2, name: new}, {uid: u3}]}"},
		"namespace": {"v1 Namespace", "", `spec: {finalizers: [kubernetes]}, metadata: {labels: {kubernetes.io/metadata.name: x},
			annotations: {openshift.io/sa.scc.mcs: a, openshift.io/sa.scc.supplemental-groups: b, openshift.io/sa.scc.uid-range: c}}`, asLive},
		"bound claim": {"v1 PersistentVolumeClaim", "spec: {storageClassName: null}", `spec: {storageClassName: s, volumeMode: Block, volumeName: v},
			metadata: {annotations: {pv.kubernetes.io/bind-completed: a, pv.kubernetes.io/bound-by-controller: a, pv.kubernetes.io/migrated-to: a,
			volume.beta.kubernetes.io/storage-provisioner: a, volume.kubernetes.io/selected-node: a}}`, asLive},
		"the manifest wins":   {"v1 PersistentVolumeClaim", "spec: {storageClassName: ''}", "spec: {storageClassName: s}", asDesired},
		"bound volume":        {"v1 PersistentVolume", "spec: {}", "spec: {claimRef: {name: c, uid: u}}", asLive},
		"reserved volume":     {"v1 PersistentVolume", "spec: {claimRef: {name: c}}", "spec: {claimRef: {name: c, uid: u}}", asLive},
		"reassigned volume":   {"v1 PersistentVolume", "spec: {claimRef: {name: d}}", "spec: {claimRef: {name: c, uid: u}}", asDesired},
		"pod":                 {"v1 Pod", "", "spec: {nodeName: node}", asLive},
		"node":                {"v1 Node", "", "spec: {podCIDR: a, podCIDRs: [a], providerID: p}", asLive},
		"default class":       {"networking.k8s.io/v1 Ingress", "", "spec: {ingressClassName: c}", asLive},
		"class by annotation": {"networking.k8s.io/v1 Ingress", "metadata: {annotations: {kubernetes.io/ingress.class: d}}", "spec: {ingressClassName: c}", asDesired},
		"autoscaler":          {"autoscaling/v1 HorizontalPodAutoscaler", "", "metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: c}}", asLive},
		"daemon set":          {"apps/v1 DaemonSet", "", "metadata: {annotations: {deprecated.daemonset.template.generation: '2'}}", asLive},
		"deployment": {"apps/v1 Deployment", "", `metadata: {annotations: {deployment.kubernetes.io/revision: '2'}},
			spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: then}}}}`, asLive},
		"job": {"batch/v1 Job", "", `spec: {selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}},
			template: {metadata: {labels: {controller-uid: u, batch.kubernetes.io/controller-uid: u, job-name: x, batch.kubernetes.io/job-name: x}}}}`, asLive},
		"generated secrets": {"v1 ServiceAccount", "secrets: [{name: own}, {name: x-dockercfg-1}]",
			"secrets: [{name: x-token-1}, {name: x-token-2}, {name: x-dockercfg-1}, {name: gone}], imagePullSecrets: [{name: x-dockercfg-1}]",
			"secrets: [{name: own}, {name: x-dockercfg-1}, {name: x-token-2}], imagePullSecrets: [{name: x-dockercfg-1}]"},
		"token":                 {"v1 Secret", token + "a}}", token + "a, kubernetes.io/service-account.uid: u}}, data: {token: t, ca.crt: c, namespace: ns}", asLive},
		"another's token":       {"v1 Secret", token + "b}}", token + "a}}, data: {token: t}", asDesired},
		"secretgen":             {"v1 Secret", pull + "}}, data: {.dockerconfigjson: a}", pull + ", secretgen.carvel.dev/status: s}}, data: {.dockerconfigjson: b}", asLive},
		"secretgen turned off":  {"v1 Secret", pull + ", kapp.k14s.io/disable-default-secretgen-rebase-rules: ''}}", "data: {.dockerconfigjson: b}", asDesired},
		"aggregated role":       {role, "aggregationRule: {a: b}, rules: []", "aggregationRule: {a: b}, rules: [{verbs: [get]}]", asLive},
		"plain role":            {role, "rules: []", "rules: [{verbs: [get]}]", asDesired},
		"API service":           {api, "spec: {service: {}}", "spec: {service: {}, caBundle: ca}", asLive},
		"insecure API service":  {api, "spec: {service: {}, insecureSkipTLSVerify: true}", "spec: {service: {}, caBundle: ca}", asDesired},
		"conversion":            {crd, "spec: {conversion: {webhook: {clientConfig: {caBundle: Cg==}}}}", "spec: {conversion: {webhook: {clientConfig: {caBundle: ca}}}}", asLive},
		"v1beta1 conversion":    {crd, "spec: {conversion: {webhookClientConfig: {}}}", "spec: {conversion: {webhookClientConfig: {caBundle: ca}}}", asLive},
		"conversion is dropped": {crd, "spec: {conversion: {strategy: None}}", "spec: {conversion: {webhook: {clientConfig: {caBundle: ca}}}}", asDesired},
		"webhooks pair by name": {hooks,
			"webhooks: [{name: new, clientConfig: {}}, {name: b, clientConfig: {caBundle: ''}}, {name: a, clientConfig: {caBundle: own}}]",
			"webhooks: [{name: a, clientConfig: {caBundle: A}}, {name: b, clientConfig: {caBundle: B}}]",
			"webhooks: [{name: new, clientConfig: {}}, {name: b, clientConfig: {caBundle: B}}, {name: a, clientConfig: {caBundle: own}}]"},
	} {
		t.Run(name, func(t *testing.T) { c.run(t, Default()) })
	}
}

func TestServiceRebase(t *testing.T) {
	const (
		addresses = "clusterIP: a, clusterIPs: [a, b], ipFamilies: [IPv4, IPv6], ipFamilyPolicy: PreferDualStack"
		local     = "type: LoadBalancer, externalTrafficPolicy: Local"
		ports     = "ports: [{name: web, port: 80, protocol: TCP, nodePort: 1}, {name: dns, port: 53, protocol: UDP, nodePort: 2}]"
	)
	for name, c := range map[string]struct{ desired, live, want string }{
		"addresses":       {"clusterIP: ''", addresses, addresses},
		"another address": {"clusterIP: c", "clusterIP: a, clusterIPs: [a]", "clusterIP: c"},
		"single stack":    {"ipFamilyPolicy: SingleStack", addresses, "clusterIP: a, clusterIPs: [a], ipFamilies: [IPv4], ipFamilyPolicy: SingleStack"},
		"external name":   {"type: ExternalName", addresses, "type: ExternalName"},
		"health check":    {local, "healthCheckNodePort: 3", local + ", healthCheckNodePort: 3"},
		"no health check": {"type: LoadBalancer", local + ", healthCheckNodePort: 3", "type: LoadBalancer"},
		"no node ports":   {"ports: [{name: web, port: 80}]", ports, "ports: [{name: web, port: 80}]"},
		"none allocated": {"type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]", ports,
			"type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]"},
		"reordered and renumbered": {"type: NodePort, ports: [{name: new, port: 80}, {name: web, port: 81}]", ports,
			"type: NodePort, ports: [{name: new, port: 80}, {name: web, port: 81, nodePort: 1}]"},
		"renamed": {"type: LoadBalancer, ports: [{name: a, port: 53}, {name: b, port: 80}]", ports,
			"type: LoadBalancer, ports: [{name: a, port: 53}, {name: b, port: 80, nodePort: 1}]"},
		"given to another port": {"type: NodePort, ports: [{name: web, port: 80}, {name: b, port: 81, nodePort: 1}]", ports,
			"type: NodePort, ports: [{name: web, port: 80}, {name: b, port: 81, nodePort: 1}]"},
	} {
		t.Run(name, func(t *testing.T) {
			rebaseCase{"v1 Service", "spec: {" + c.desired + "}", "spec: {" + c.live + "}", "spec: {" + c.want + "}"}.run(t, Default())
		})
	}
}
