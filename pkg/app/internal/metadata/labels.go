package metadata

import (
	"crypto/md5" //nolint:gosec // kapp's format; it only names an object
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Association returns the value of an object's association label.
func Association(key resources.Key) string {
	return fmt.Sprintf("v1.%x", md5.Sum([]byte(key.String())))
}

// Labelling says whether an app adds its label to the selectors and templates inside its objects.
type Labelling struct {
	// Key is the key of the app's label.
	Key string
	// Scoped means that the label has been added to the manifests' templates.
	Scoped bool
}

func (l Labelling) keys() []string {
	return slices.Compact([]string{l.Key, names.AppLabel, names.AssociationLabel})
}

// copyLabels replaces the app labels at a path of one object with those of another. If the app is not Scoped, a label
// with such a key was written by the manifest's author, and is kept.
func (l Labelling) copyLabels(to, from map[string]any, path ...string) {
	for _, key := range l.keys() {
		if l.Scoped {
			delete(manifest.Map(to, path...), key)
		}
		if value := manifest.String(manifest.Map(from, path...), key); value != "" && manifest.Map(to, path...)[key] == nil {
			manifest.EnsureMap(to, path...)[key] = value
		}
	}
}

// KeepLiveLabels gives a workload's selector and templates the app labels that the live
// object has there, whichever app wrote them. A selector cannot change, and a
// changed template restarts the pods.
func (l Labelling) KeepLiveLabels(o, live *resources.Object) {
	podLabels := podLabelsPath(o)
	if podLabels == nil {
		return
	}
	if !l.Scoped || !manifest.HasAnnotation(o, names.DisableOwnershipLabels) {
		l.copyLabels(o.Object, live.Object, podLabels...)
	}
	if manifest.Map(o.Object, "spec", "selector", "matchLabels") != nil {
		l.copyLabels(o.Object, live.Object, "spec", "selector", "matchLabels")
	}
	// Claim templates are as immutable as the selector.
	liveClaims := manifest.Maps(live.Object, "spec", "volumeClaimTemplates")
	for i, claim := range manifest.Maps(o.Object, "spec", "volumeClaimTemplates") {
		if i < len(liveClaims) {
			l.copyLabels(claim, liveClaims[i], "metadata", "labels")
		}
	}
}

// podLabelsPath is nil for an object without a pod template.
func podLabelsPath(o *resources.Object) []string {
	podSpec := manifest.PodSpecPath(manifest.Kind(o))
	if len(podSpec) < 2 {
		return nil
	}
	return slices.Concat(podSpec[:len(podSpec)-1], []string{"metadata", "labels"})
}

// KeepAllLiveLabels is KeepLiveLabels for every manifest that has a live object. A workload may so
// keep another app's label, or none. The app label is then removed from each Service selector that
// would no longer match that workload's pods.
func (l Labelling) KeepAllLiveLabels(manifests []*resources.Object, liveOf func(*resources.Object) *resources.Object) {
	var services []*resources.Object
	// Usually all pods have the same app label, and no selector needs matching.
	workloads := map[string][]*resources.Object{}
	for _, o := range manifests {
		if manifest.Unowned(o) {
			continue
		}
		live := liveOf(o)
		if path := podLabelsPath(o); path != nil {
			if live != nil {
				l.KeepLiveLabels(o, live)
			}
			value := manifest.String(o.Object, append(path, l.Key)...)
			workloads[value] = append(workloads[value], o)
		} else if manifest.Kind(o) == manifest.Service && l.managesSelector(manifest.Map(o.Object, "spec", "selector")) {
			if live != nil {
				l.copyLabels(o.Object, live.Object, "spec", "selector")
			}
			services = append(services, o)
		}
	}
	for _, service := range services {
		wanted := manifest.String(service.Object, "spec", "selector", l.Key)
		for value, group := range workloads {
			if wanted != "" && value != wanted && slices.ContainsFunc(group, func(o *resources.Object) bool { return l.selectsButForApp(service, o) }) {
				delete(manifest.Map(service.Object, "spec", "selector"), l.Key)
			}
		}
	}
}

// managesSelector reports whether deployer decides about the app label in a selector. It does not
// if the manifest's author wrote that label, or turned label scoping off for the Service.
func (l Labelling) managesSelector(selector map[string]any) bool {
	_, labelled := selector[l.Key]
	return len(selector) > 0 && labelled == l.Scoped
}

func (l Labelling) selectsButForApp(service, workload *resources.Object) bool {
	selector, podLabels := manifest.Map(service.Object, "spec", "selector"), manifest.Map(workload.Object, podLabelsPath(workload)...)
	for key := range selector {
		if key != l.Key && manifest.String(podLabels, key) != manifest.String(selector, key) {
			return false
		}
	}
	return len(selector) > 1 && service.GetNamespace() == workload.GetNamespace()
}
