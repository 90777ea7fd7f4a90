package config

import (
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
)

// The built-in rules are Go values, not YAML, so that a start parses nothing.

const (
	labels         = "metadata.labels"
	annotations    = "metadata.annotations"
	podLabels      = "spec.template.metadata.labels"
	disableDefault = "kapp.k14s.io/disable-default-"
)

var (
	everything      = matchers{{All: &struct{}{}}}
	secrets         = kinds("", "Secret")
	serviceAccounts = kinds("", "ServiceAccount")
	deployments     = kinds("apps", "Deployment")
	cronJobs        = kinds("batch", "CronJob")
	workloads       = slices.Concat(kinds("apps", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), kinds("batch", "Job"))
	carvelApps      = versioned("kappctrl.k14s.io/v1alpha1", "App")
	packageInstalls = versioned("packaging.carvel.dev/v1alpha1", "PackageInstall")
)

// BuiltinYAML returns the built-in rules as a Config document.
func BuiltinYAML() ([]byte, error) {
	text, err := yaml.Marshal(document{APIVersion: names.KappConfigVersion, Kind: names.ConfigKind, rules: Default().rules})
	if err != nil {
		return nil, fmt.Errorf("writing the built-in Config: %w", err)
	}
	return append([]byte(keptInCode), text...), nil
}

func builtinRules() rules {
	return rules{
		RebaseRules:    builtinRebaseRules(),
		Template:       builtinTemplateRules(),
		OwnershipLabel: builtinOwnershipRules(),
		LabelScoping:   builtinScopingRules(),
		DiffMask:       []pathRule{{secrets, dotted("data")}, {secrets, dotted("stringData")}},
		Excluded:       []exclusionRule{{pathRule{everything, dotted("status")}}},
		Untracked:      []exclusionRule{{pathRule{deployments, keysUnder(annotations, names.Revision)[0]}}},
		GroupBindings:  builtinGroupBindings(),
		RuleBindings:   builtinRuleBindings(),
	}
}

func builtinRebaseRules() []rebaseRule {
	ownMetadata := []path{dotted(labels), dotted(annotations)}
	aggregated := both(kinds(manifest.RBACGroup, "ClusterRole"), not(matchers{{EmptyField: &emptyField{dotted("aggregationRule")}}}))
	pullSecrets := unless(both(secrets, annotated("secretgen.carvel.dev/image-pull-secret")), disableDefault+"secretgen-rebase-rules")
	return []rebaseRule{
		{Matchers: everything, Paths: []path{dotted("metadata")}, Type: copyType, Sources: []string{existingSource}},
		{Matchers: everything, Paths: ownMetadata, Type: removeType},
		{Matchers: everything, Paths: ownMetadata, Type: copyType, Sources: []string{newSource}},

		newElseLive(kinds("", "Namespace"), keysUnder("spec", "finalizers"), keysUnder(labels, "kubernetes.io/metadata.name"),
			keysUnder(annotations, "openshift.io/sa.scc.mcs", "openshift.io/sa.scc.supplemental-groups", "openshift.io/sa.scc.uid-range")),
		newElseLive(kinds("", "PersistentVolumeClaim"), keysUnder("spec", "storageClassName", "volumeMode", "volumeName")),
		newElseLive(kinds("", "PersistentVolumeClaim", "PersistentVolume"), keysLike(annotations, `^(pv|volume)\.kubernetes\.io/`),
			keysUnder(annotations, "volume.beta.kubernetes.io/storage-provisioner")),
		newElseLive(kinds("", "Pod"), keysUnder("spec", "nodeName")),
		newElseLive(kinds("", "Node"), keysUnder("spec", "podCIDR", "podCIDRs", "providerID"),
			keysUnder(annotations, "node.alpha.kubernetes.io/ttl")),
		newElseLive(deployments, keysUnder(annotations, names.Revision)),
		newElseLive(kinds("apps", "DaemonSet"), keysUnder(annotations, "deprecated.daemonset.template.generation")),
		newElseLive(kinds("apps", "Deployment", "StatefulSet", "DaemonSet"), keysUnder("spec.template.metadata.annotations", names.RestartedAt)),
		newElseLive(kinds("batch", "Job"), keysUnder("spec.selector.matchLabels", names.JobUIDLabels...),
			keysUnder(podLabels, slices.Concat(names.JobUIDLabels, names.JobNameLabels)...)),
		// Admission sets the default class on creation only.
		newElseLive(unless(kinds("networking.k8s.io", "Ingress"), "kubernetes.io/ingress.class"), keysUnder("spec", "ingressClassName")),
		// autoscaling/v1 has no fields for these parts of the status, so the server keeps them in annotations.
		newElseLive(versioned("autoscaling/v1", "HorizontalPodAutoscaler"),
			keysUnder(annotations, "autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics")),

		{
			Matchers: pullSecrets, Type: copyType, Sources: []string{existingSource, newSource}, createOnly: true,
			Paths: slices.Concat(keysUnder("data", ".dockerconfigjson"), keysUnder(annotations, "secretgen.carvel.dev/status")),
		},
		{Matchers: aggregated, Paths: []path{dotted("rules")}, Type: removeType},
		{Matchers: aggregated, Paths: []path{dotted("rules")}, Type: copyType, Sources: []string{existingSource}},
	}
}

func newElseLive(m matchers, paths ...[]path) rebaseRule {
	return rebaseRule{Matchers: m, Paths: slices.Concat(paths...), Type: copyType, Sources: []string{newSource, existingSource}}
}

func builtinOwnershipRules() []ownershipRule {
	template := func(m matchers, text string) ownershipRule {
		return ownershipRule{pathRule{unless(m, names.DisableOwnershipLabels), dotted(text)}, ScopeTemplates}
	}
	return []ownershipRule{
		{pathRule{everything, dotted(labels)}, ScopeNone},
		template(workloads, podLabels),
		template(cronJobs, "spec.jobTemplate."+podLabels),
		template(kinds("apps", "StatefulSet"), "spec.volumeClaimTemplates[]."+labels),
	}
}

func builtinScopingRules() []scopingRule {
	selector := func(m matchers, text string) scopingRule {
		m = unless(m, disableDefault+"label-scoping-rules", "kapp.k14s.io/disable-label-scoping")
		return scopingRule{pathRule{m, dotted(text)}, true}
	}
	return []scopingRule{
		selector(kinds("", "Service"), "spec.selector"),
		// kapp does not add the app label to a policy/v1 selector, so doing that would change the apps that it deployed.
		selector(slices.Concat(workloads, versioned("policy/v1beta1", "PodDisruptionBudget")), "spec.selector.matchLabels"),
	}
}

func kinds(group string, names ...string) matchers {
	list := make(matchers, len(names))
	for i, kind := range names {
		list[i].GroupKind = &groupKind{group, kind}
	}
	return list
}

func versioned(apiVersion, kind string) matchers {
	return matchers{{VersionKind: &versionKind{apiVersion, kind}}}
}

func annotated(key string) matchers {
	return matchers{{HasAnnotation: &annotationKeys{[]string{key}}}}
}

// single turns a list into one matcher with the same meaning.
func (list matchers) single() matcher {
	if len(list) == 1 {
		return list[0]
	}
	return matcher{Any: &matcherList{list}}
}

func both(a, b matchers) matchers {
	return matchers{{And: &matcherList{matchers{a.single(), b.single()}}}}
}

func not(lists ...matchers) matchers {
	return matchers{{Not: &negation{new(slices.Concat(lists...).single())}}}
}

// unless leaves out the objects that have one of the annotations.
func unless(m matchers, keys ...string) matchers {
	var optOuts matchers
	for _, key := range keys {
		optOuts = append(optOuts, annotated(key)...)
	}
	return both(m, not(optOuts))
}
