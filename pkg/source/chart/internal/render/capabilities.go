package render

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// capabilities describes a cluster once it has the given CRDs. Without a
// cluster it assumes what helm template does.
func (in *Input) capabilities(ctx context.Context, client *cluster.Client, crds []*resources.Object) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	served := sets.New(in.APIVersions...)
	if client == nil {
		served.Insert(common.DefaultVersionSet...)
	} else {
		version, err := client.Version(ctx)
		if err != nil {
			return nil, err
		}
		capabilities.KubeVersion = common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
		kinds, err := client.Kinds(ctx)
		if err != nil {
			return nil, err
		}
		served = served.Union(kinds.Names)
	}
	for _, crd := range crds {
		if manifest.Kind(crd) == manifest.CRD {
			served.Insert(servedBy(crd)...)
		}
	}
	capabilities.APIVersions = sets.List(served)
	if in.KubeVersion != "" {
		version, err := common.ParseKubeVersion(in.KubeVersion)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", option.KubeVersion, err)
		}
		capabilities.KubeVersion = *version
	}
	return capabilities, nil
}

// servedBy returns the names that discovery gains by a CRD.
func servedBy(crd *resources.Object) (names []string) {
	kind := manifest.DefinedKind(crd)
	for _, version := range manifest.Maps(crd.Object, "spec", "versions") {
		if version["served"] != true {
			continue
		}
		groupVersion := kind.Group + "/" + manifest.String(version, "name")
		names = append(names, groupVersion, groupVersion+"/"+kind.Kind)
		if manifest.Map(version, "subresources", "scale") != nil {
			names = append(names, groupVersion+"/Scale")
		}
	}
	return names
}
