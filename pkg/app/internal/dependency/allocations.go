package dependency

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// allocations lets a Service give up a node port or an address before another one takes it.
func (a *app) allocations() []clusterapply.Dependency {
	services := a.where(func(step *clusterapply.Step) bool { return manifest.Kind(step.Object()) == manifest.Service })
	wantedBy := map[string]*clusterapply.Step{}
	for _, step := range services {
		if stays(step) {
			for value := range manifest.Allocations(step.Desired) {
				wantedBy[value] = step
			}
		}
	}
	var all []clusterapply.Dependency
	for _, holder := range services {
		for _, value := range sets.List(manifest.Allocations(holder.Live)) {
			switch taker := []*clusterapply.Step{wantedBy[value]}; {
			case taker[0] == nil || taker[0] == holder:
			case deletes(holder):
				all = append(all, goFirst(holder, taker, "takes its "+value)...)
			default:
				all = append(all, clusterapply.Dependency{First: []*clusterapply.Step{holder}, Then: taker, OnlyWritten: true})
			}
		}
	}
	return all
}

// GivingWay returns the live objects that may make the server refuse a dry run, but
// that the deploy takes out of the way first: pruned webhooks and admission policies, and
// Services that give up a node port or an address. pruned judges an object that has no manifest.
func GivingWay(live map[resources.Key]*resources.Object, manifests []*resources.Object, pruned func(*resources.Object) bool) []*resources.Object {
	desired, held := map[resources.Key]*resources.Object{}, sets.New[string]()
	for _, o := range manifests {
		if key := o.Key(); key.GroupKind() == manifest.Service || isAdmission(key.GroupKind()) {
			desired[key] = o
		}
	}
	for _, o := range live {
		maps.Copy(held, manifest.Allocations(o))
	}
	var objects []*resources.Object
	for key, o := range live {
		switch service := key.GroupKind() == manifest.Service; {
		case desired[key] == nil && (service || isAdmission(key.GroupKind())) && pruned(o):
			objects = append(objects, o)
		case desired[key] != nil && service && givesUpNodePort(o, desired[key], held):
			objects = append(objects, o)
		}
	}
	return objects
}

// givesUpNodePort reports whether an update frees a node port without needing one that is held.
func givesUpNodePort(live, desired *resources.Object, held sets.Set[string]) bool {
	has, wants := manifest.Allocations(live), manifest.Allocations(desired)
	kind := manifest.String(desired.Object, "spec", "type")
	// A port without a nodePort keeps the one that it has.
	keeps := (kind == "NodePort" || kind == "LoadBalancer") &&
		slices.ContainsFunc(manifest.Maps(desired.Object, "spec", "ports"), func(port map[string]any) bool { return port["nodePort"] == nil })
	frees := slices.ContainsFunc(has.Difference(wants).UnsortedList(), func(value string) bool { return strings.HasPrefix(value, "node port") })
	return frees && !keeps && !held.HasAny(wants.Difference(has).UnsortedList()...)
}
