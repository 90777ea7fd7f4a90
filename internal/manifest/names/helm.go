package names

// Annotations with which Helm marks the objects of a release.
const (
	HelmRelease   = "meta.helm.sh/release-name"
	HelmNamespace = "meta.helm.sh/release-namespace"
)
