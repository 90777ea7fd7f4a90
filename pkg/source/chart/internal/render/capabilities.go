package render

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	serve := func(kind schema.GroupVersionKind) {
		served.Insert(kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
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
		for _, kind := range kinds.All() {
			serve(kind.GroupVersionKind)
		}
	}
	for _, crd := range crds {
		for name, version := range manifest.Versions(crd) {
			if version.Served {
				serve(manifest.DefinedKind(crd).WithVersion(name))
			}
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
