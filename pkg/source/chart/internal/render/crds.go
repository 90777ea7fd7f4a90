package render

import (
	"context"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// readCRDs reads the crds/ folders of a chart and its enabled subcharts. To Helm they are plain manifests, of any kind.
func readCRDs(ctx context.Context, c *helmchart.Chart, folder string) ([]*resources.Object, error) {
	files := c.CRDObjects()
	parsed := make([][]*resources.Object, len(files))
	err := cluster.Each(files, func(i int, file helmchart.CRD) (err error) {
		parsed[i], err = resources.ParseLenient(ctx, chartstate.DisplayName(file.Filename, folder), file.File.Data)
		return err
	})
	return slices.Concat(parsed...), err
}

// addCRDs adds what crds/ holds. Subcharts often bring the same CRD: a template's wins, and else the first.
func (r *renderer) addCRDs(rendered *source.Rendered) {
	keyOf := func(o *resources.Object) resources.Key {
		key := r.keyOf(o)
		if manifest.Kind(o) == manifest.CRD {
			key.Namespace = ""
		}
		return key
	}
	present := sets.New[resources.Key]()
	for _, o := range rendered.Objects {
		present.Insert(keyOf(o))
	}
	var added []*resources.Object
	for _, o := range r.crds {
		if present.Has(keyOf(o)) {
			continue
		}
		// Nothing in crds/ is a hook. A CRD may keep the annotation, which does not make it one in a deploy.
		if manifest.Kind(o) != manifest.CRD {
			delete(manifest.Map(o.Object, "metadata", "annotations"), names.HelmHook)
		}
		present.Insert(keyOf(o))
		rendered.Release.AddCRD(o)
		added = append(added, o)
	}
	rendered.Objects = append(added, rendered.Objects...)
}
