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

// capabilities describes a cluster. Without one it assumes what helm template does.
func (in *Input) capabilities(ctx context.Context, client *cluster.Client) (*common.Capabilities, error) {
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

// addServed adds the names that discovery gains by the CRDs among some objects.
func addServed(capabilities *common.Capabilities, objects []*resources.Object) {
	served := sets.New(capabilities.APIVersions...)
	for _, crd := range objects {
		kind := manifest.DefinedKind(crd)
		for _, version := range manifest.Maps(crd.Object, "spec", "versions") {
			if manifest.Kind(crd) != manifest.CRD || version["served"] != true {
				continue
			}
			groupVersion := kind.Group + "/" + manifest.String(version, "name")
			served.Insert(groupVersion, groupVersion+"/"+kind.Kind)
			if manifest.Map(version, "subresources", "scale") != nil {
				served.Insert(groupVersion + "/Scale")
			}
		}
	}
	capabilities.APIVersions = sets.List(served)
}
