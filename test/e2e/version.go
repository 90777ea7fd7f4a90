package e2e

import (
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
)

// NeedKubernetes skips the test on a server older than a release such as "1.30".
func (e *Env) NeedKubernetes(release string) {
	e.t.Helper()
	server := must(must(discovery.NewDiscoveryClientForConfig(e.admin.Config)).ServerVersion()).GitVersion
	if version.MustParseGeneric(server).LessThan(version.MustParseGeneric(release)) {
		e.t.Skipf("it needs Kubernetes %s, and the server is %s", release, server)
	}
}
