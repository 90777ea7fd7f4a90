package chart

import (
	"context"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/pkg/resources"
)

// readCRDs reads the crds/ folders of a chart and its enabled subcharts.
func readCRDs(ctx context.Context, c *helmchart.Chart, folder string) ([]*resources.Object, error) {
	files := c.CRDObjects()
	parsed := make([][]*resources.Object, len(files))
	err := cluster.Each(files, func(i int, file helmchart.CRD) (err error) {
		parsed[i], err = parseManifests(ctx, displayName(file.Filename, folder), string(file.File.Data))
		return err
	})
	return slices.Concat(parsed...), err
}

// addCRDs adds what crds/ holds. Subcharts often bring the same CRD: a
// template's wins, and else the first, as in Helm.
func (r *renderer) addCRDs(rendered *source.Rendered) {
	present := sets.New[resources.Key]()
	for _, o := range rendered.Objects {
		present.Insert(o.Key())
	}
	var added []*resources.Object
	for _, crd := range r.crds {
		if key := crd.Key(); !present.Has(key) {
			present.Insert(key)
			added = append(added, crd)
			rendered.Release.CRDs = append(rendered.Release.CRDs, key.Name)
		}
	}
	rendered.Objects = append(added, rendered.Objects...)
}
