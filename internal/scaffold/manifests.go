package scaffold

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// namespaceOf returns the namespace that an app was deployed with, which is not stored: that of its
// record, unless it has objects elsewhere and none there. Then it is the one with the most.
func namespaceOf(manifests []*resources.Object, stateNamespace string) (namespace string, guessed bool) {
	counts := map[string]int{}
	for _, o := range manifests {
		counts[o.GetNamespace()]++
	}
	delete(counts, "")
	if len(counts) == 0 || counts[stateNamespace] > 0 {
		return stateNamespace, len(counts) > 1
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) }), true
}

// besideChart returns the manifests that come neither from a release's templates nor from its crds folders.
func besideChart(ctx context.Context, manifests []*resources.Object, release *chartstate.Release) ([]*resources.Object, error) {
	printed, err := chartstate.ParseFiles(ctx, release.Output.Files, "")
	if err != nil {
		return nil, err
	}
	// A template need not name the namespace, and a deploy completes a generateName or adds a version.
	identity := func(o *resources.Object) [2]string {
		key, _ := manifest.BaseKey(o.Key())
		return [2]string{manifest.Kind(o).String(), cmp.Or(o.GetGenerateName(), key.Name)}
	}
	made := sets.New(lists.Map(printed, identity)...)
	return slices.DeleteFunc(slices.Clone(manifests), func(o *resources.Object) bool {
		return made.Has(identity(o)) || release.HasCRD(o)
	}), nil
}
