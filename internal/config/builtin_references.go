package config

import "slices"

func builtinTemplateRules() []templateRule {
	var configMapRule, secretRule templateRule
	configMapRule.Matchers = kinds("", "ConfigMap")
	configMapRule.Affected.References = slices.Concat(
		podReferences("configMap"),
		inPodSpecs("", "volumes[].configMap"),
		carvelReferences("configMapRef"),
	)
	secretRule.Matchers = secrets
	secretRule.Affected.References = slices.Concat(
		podReferences("secret"),
		inPodSpecs("secretName", "volumes[].secret"),
		inPodSpecs("", "imagePullSecrets[]"),
		references(serviceAccounts, "", "secrets[]", "imagePullSecrets[]"),
		carvelReferences("secretRef"),
		references(carvelApps, "spec.", "fetch[].imgpkgBundle.secretRef", "fetch[].http.secretRef", "fetch[].git.secretRef",
			"fetch[].helmChart.repository.secretRef", "template[].sops.pgp.privateKeySecretRef", "cluster.kubeconfigSecretRef"),
		references(packageInstalls, "spec.", "values[].secretRef", "cluster.kubeconfigSecretRef"),
	)
	return []templateRule{configMapRule, secretRule}
}

// podReferences lists the places in a pod that ConfigMaps and Secrets have in common.
func podReferences(source string) []objectReference {
	return inPodSpecs("",
		"containers[].env[].valueFrom."+source+"KeyRef", "initContainers[].env[].valueFrom."+source+"KeyRef",
		"containers[].envFrom[]."+source+"Ref", "initContainers[].envFrom[]."+source+"Ref",
		"volumes[].projected.sources[]."+source)
}

func inPodSpecs(nameKey string, paths ...string) []objectReference {
	all := slices.Concat(
		references(workloads, "spec.template.spec.", paths...),
		references(cronJobs, "spec.jobTemplate.spec.template.spec.", paths...),
		references(kinds("", "Pod"), "spec.", paths...),
	)
	for i := range all {
		all[i].NameKey = nameKey
	}
	return all
}

// carvelReferences lists the places in kapp-controller's kinds that ConfigMaps and Secrets have in common.
func carvelReferences(key string) []objectReference {
	return slices.Concat(
		references(carvelApps, "spec.", "fetch[].inline.pathsFrom[]."+key, "template[].ytt.inline.pathsFrom[]."+key,
			"template[].ytt.valuesFrom[]."+key, "template[].helmTemplate.valuesFrom[]."+key, "template[].cue.valuesFrom[]."+key),
		references(versioned("packaging.carvel.dev/v1alpha1", "PackageRepository"), "spec.", "fetch.inline.pathsFrom[]."+key),
	)
}

func references(holders matchers, prefix string, paths ...string) []objectReference {
	list := make([]objectReference, len(paths))
	for i, text := range paths {
		list[i].pathRule = pathRule{holders, dotted(prefix + text)}
	}
	return list
}
