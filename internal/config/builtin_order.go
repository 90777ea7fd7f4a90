package config

import (
	"slices"

	"github.com/deployer/deployer/internal/manifest"
)

const groupPrefix = "change-groups.kapp.k14s.io/"

var (
	crds           = kinds("apiextensions.k8s.io", "CustomResourceDefinition")
	storageClasses = kinds("storage.k8s.io", "StorageClass")
	storage        = kinds("", "PersistentVolume", "PersistentVolumeClaim")
	roles          = kinds(manifest.RBACGroup, "Role", "ClusterRole")
	roleBindings   = kinds(manifest.RBACGroup, "RoleBinding", "ClusterRoleBinding")
	rbac           = slices.Concat(roles, roleBindings)
	podRelated     = slices.Concat(
		kinds("", "ConfigMap", "Secret", "ServiceAccount", "ResourceQuota", "LimitRange"),
		kinds("networking.k8s.io", "NetworkPolicy"),
		kinds("scheduling.k8s.io", "PriorityClass"),
		kinds("policy", "PodSecurityPolicy", "PodDisruptionBudget"),
		kinds("node.k8s.io", "RuntimeClass"),
	)
)

func builtinGroupBindings() []groupBinding {
	namespaces := kinds("", "Namespace")
	return []groupBinding{
		{groupPrefix + "crds", crds},
		{groupPrefix + "crds-{crd-group}-{crd-kind}", crds},
		{groupPrefix + "namespaces", namespaces},
		{groupPrefix + "namespaces-{name}", namespaces},
		{groupPrefix + "storage-class", storageClasses},
		{groupPrefix + "storage", storage},
		{groupPrefix + "rbac-roles", roles},
		{groupPrefix + "rbac-role-bindings", roleBindings},
		{groupPrefix + "rbac", rbac},
		{groupPrefix + "pod-related", podRelated},
		{groupPrefix + "serviceaccount", serviceAccounts},
		{groupPrefix + "kapp-controller-app", carvelApps},
		{groupPrefix + "kapp-controller-packageinstall", packageInstalls},
	}
}

func builtinRuleBindings() []ruleBinding {
	const (
		upsertAfter  = "upsert after upserting " + groupPrefix
		upsertBefore = "upsert before upserting " + groupPrefix
		deleteAfter  = "delete after deleting " + groupPrefix
		deleteBefore = "delete before deleting " + groupPrefix
	)
	custom := matchers{{CustomResource: &struct{}{}}}
	namespaced := matchers{{HasNamespace: &namespaceNames{}}}
	byDefault := func(m matchers) matchers { return unless(m, disableDefault+"change-group-and-rules") }
	required := func(m matchers, rules ...string) ruleBinding { return ruleBinding{Matchers: m, Rules: rules} }
	optional := func(m matchers, rules ...string) ruleBinding {
		return ruleBinding{Matchers: m, Rules: rules, IgnoreIfCyclical: true}
	}
	return []ruleBinding{
		required(byDefault(custom), upsertAfter+"crds-{api-group}-{kind}"),
		optional(byDefault(custom), deleteBefore+"crds"),
		optional(byDefault(not(custom, crds)), deleteAfter+"crds"),
		required(byDefault(namespaced), upsertAfter+"namespaces-{namespace}"),
		optional(byDefault(both(serviceAccounts, namespaced)), deleteBefore+"namespaces-{namespace}"),
		optional(byDefault(roleBindings), upsertAfter+"rbac-roles"),
		optional(byDefault(slices.Concat(serviceAccounts, rbac)),
			upsertBefore+"kapp-controller-app", upsertBefore+"kapp-controller-packageinstall",
			deleteAfter+"kapp-controller-app", deleteAfter+"kapp-controller-packageinstall"),
		optional(storage, upsertAfter+"storage-class"),
		optional(both(namespaced, not(podRelated, rbac, storageClasses, storage)),
			upsertAfter+"pod-related", upsertAfter+"rbac", upsertAfter+"storage-class", upsertAfter+"storage"),
	}
}
