package config

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
)

// keepAllocations keeps the addresses and ports of a Service that its new type still has.
func keepAllocations(spec, live map[string]any) {
	kind := manifest.String(spec, "type")
	if spec == nil || kind == "ExternalName" {
		return
	}
	keepAddresses(spec, live)
	balanced := kind == "LoadBalancer"
	if kind == "NodePort" || balanced && spec["allocateLoadBalancerNodePorts"] != false {
		keepNodePorts(manifest.Maps(spec, "ports"), manifest.Maps(live, "ports"))
	}
	if balanced && spec["externalTrafficPolicy"] == "Local" {
		keep(spec, live, "healthCheckNodePort")
	}
}

func keepAddresses(spec, live map[string]any) {
	keep(spec, live, "clusterIP", "ipFamilyPolicy")
	perFamily := []string{"ipFamilies"}
	if sameText(spec, live, "clusterIP") {
		perFamily = append(perFamily, "clusterIPs")
	}
	for _, key := range perFamily {
		if !unset(spec[key]) {
			continue
		}
		keep(spec, live, key)
		if list, _ := spec[key].([]any); len(list) > 1 && spec["ipFamilyPolicy"] == "SingleStack" {
			spec[key] = list[:1]
		}
	}
}

// keepNodePorts pairs ports by name, and what is left by number, so that
// neither reordering nor renaming moves a node port.
func keepNodePorts(ports, live []map[string]any) {
	for _, key := range []string{"name", "port"} {
		for _, port := range ports {
			for _, old := range live {
				paired := reflect.DeepEqual(port[key], old[key]) && (key == "name" || sameProtocol(port, old))
				if paired && !nodePortTaken(ports, port, old["nodePort"]) {
					keep(port, old, "nodePort")
				}
			}
		}
	}
}

// nodePortTaken reports whether a port of the same protocol has the node port.
func nodePortTaken(ports []map[string]any, port map[string]any, nodePort any) bool {
	return slices.ContainsFunc(ports, func(other map[string]any) bool {
		return reflect.DeepEqual(other["nodePort"], nodePort) && sameProtocol(port, other)
	})
}

func sameProtocol(a, b map[string]any) bool {
	return cmp.Or(manifest.String(a, "protocol"), "TCP") == cmp.Or(manifest.String(b, "protocol"), "TCP")
}
