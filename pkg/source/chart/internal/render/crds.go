package render

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cache"
	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	manifestdigest "github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// readCRDs reads the crds/ folders of a chart and its enabled subcharts. To Helm they are plain manifests, of any kind.
func readCRDs(ctx context.Context, c *helmchart.Chart, folder string) ([]*resources.Object, error) {
	files := c.CRDObjects()
	parsed := make([][]*resources.Object, len(files))
	err := cluster.Each(files, func(i int, file helmchart.CRD) (err error) {
		parsed[i], err = parseCRDs(ctx, chartstate.DisplayName(file.Filename, folder), file.File.Data)
		return err
	})
	return slices.Concat(parsed...), err
}

// minCachedBytes is the size from which a file's YAML takes much longer to parse than its JSON to read.
const minCachedBytes = 64 << 10

// cachedCRD is how the cache holds a CRD, with its place in its file.
type cachedCRD struct {
	Line, Doc int
	Content   map[string]any
}

// parseCRDs keeps the CRDs of a large file in the cache, as JSON. Cached or not,
// they know the line on which they start, but not those of their fields.
func parseCRDs(ctx context.Context, name string, text []byte) ([]*resources.Object, error) {
	if len(text) < minCachedBytes {
		return resources.ParseLenient(ctx, name, string(text))
	}
	key := digest.FromString(manifestdigest.Program() + digest.FromBytes(text).String())
	var crds []cachedCRD
	if utiljson.Unmarshal(cache.Charts.ReadPinned(key), &crds) != nil {
		objects, err := resources.ParseLenient(ctx, name, string(text))
		// Any other kind might hold a secret.
		if err != nil || slices.ContainsFunc(objects, func(o *resources.Object) bool { return manifest.Kind(o) != manifest.CRD }) {
			return objects, err
		}
		crds = make([]cachedCRD, len(objects))
		for i, o := range objects {
			crds[i] = cachedCRD{o.Source.Line, o.Source.Doc, o.Object}
		}
		encoded, _ := utiljson.Marshal(crds) // manifests are JSON by construction
		cache.Charts.WritePinned(key, encoded)
	}
	objects := make([]*resources.Object, len(crds))
	for i, crd := range crds {
		objects[i] = resources.New(crd.Content)
		objects[i].Source = resources.Source{File: name, Line: crd.Line, Doc: crd.Doc}
	}
	return objects, nil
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
