package diff

import (
	"context"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

// freeKeys are the fields of built-in kinds whose keys the user chooses.
var freeKeys = sets.New("labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "binaryData")

// serverKnowsFields reports whether the server has all the fields of a new object, since client-go may be
// newer than it. One dry run answers for all the manifests of one layout. Its other objections
// are about that one object's values, and do not count.
func (f *Factory) serverKnowsFields(ctx context.Context, c *Change) bool {
	ask, _ := f.knownFields.LoadOrStore(layoutOf(c.Desired), sync.OnceValue(func() bool {
		probe := *c
		_, err := f.dryRunCreate(ctx, &probe)
		return !cluster.IsMalformed(err)
	}))
	return ask.(func() bool)()
}

// layoutOf is the same for two manifests that are of one kind and use the same fields.
func layoutOf(o *resources.Object) string {
	paths := sets.New[string]()
	addFieldPaths(paths, "", o.Object)
	return o.GroupVersionKind().String() + strings.Join(sets.List(paths), " ")
}

func addFieldPaths(paths sets.Set[string], at string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if paths.Insert(at + "." + key); !freeKeys.Has(key) {
				addFieldPaths(paths, at+"."+key, child)
			}
		}
	case []any:
		for _, item := range value {
			addFieldPaths(paths, at, item)
		}
	}
}
