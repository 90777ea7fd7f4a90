package dependency

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// apiServices writes an aggregated API's server, then its APIService, and once that is
// available the objects that it serves. It deletes them the other way round: an
// APIService without a server breaks discovery, and with it the deletion of every Namespace.
func (a *app) apiServices() []clusterapply.Dependency {
	var all []clusterapply.Dependency
	for _, o := range a.objectsOf(func(kind schema.GroupKind) bool { return kind == manifest.APIService }) {
		own, server := sets.New(o.Key()), a.server(manifest.Map(o.Object, "spec", "service"))
		served := sets.New[resources.Key]()
		for key := range a.objects {
			if key.Group == manifest.String(o.Object, "spec", "group") && !manifest.BuiltIn(key.Group) {
				served.Insert(key)
			}
		}
		all = append(all,
			clusterapply.Dependency{First: a.stepsOf(server, stays), Then: a.stepsOf(own, stays), OnlyWritten: true},
			clusterapply.Dependency{First: a.stepsOf(own, stays), Then: a.stepsOf(served, stays)},
			clusterapply.Dependency{First: a.stepsOf(served, deletes), Then: a.stepsOf(own.Union(server), deletes)},
			clusterapply.Dependency{First: a.stepsOf(own, deletes), Then: a.stepsOf(server, deletes)})
	}
	return all
}
