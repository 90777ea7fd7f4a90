package names

// Annotations with which Helm marks the objects of a release.
const (
	HelmRelease   = "meta.helm.sh/release-name"
	HelmNamespace = "meta.helm.sh/release-namespace"
)

// Annotations with which a chart steers Helm. The names of a hook's other annotations start with HelmHook.
const (
	HelmHook           = "helm.sh/hook"
	HelmResourcePolicy = "helm.sh/resource-policy"
)
