package kapp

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

// Labelling says how an app labels what lies inside its objects.
type Labelling struct {
	// Key is that of the app's label.
	Key string
	// Scoped means that the manifests have had it added to their templates.
	Scoped bool
}

func (l Labelling) keys() []string {
	return slices.Compact([]string{l.Key, names.AppLabel, names.AssociationLabel})
}

// carry replaces the app labels in one map of labels with those of another.
// Where the app adds none, a label of that name is the author's, and stays.
func (l Labelling) carry(to, from map[string]any, path ...string) {
	for _, key := range l.keys() {
		if l.Scoped {
			delete(manifest.Map(to, path...), key)
		}
		if value := manifest.String(manifest.Map(from, path...), key); value != "" && manifest.Map(to, path...)[key] == nil {
			manifest.EnsureMap(to, path...)[key] = value
		}
	}
}

// Carry gives a workload's selector and templates the app labels that the live
// object has there, whichever app wrote them. A selector cannot change, and a
// changed template restarts the pods.
func (l Labelling) Carry(o, live *resources.Object) {
	podLabels := podLabelsPath(o)
	if podLabels == nil {
		return
	}
	if !l.Scoped || !manifest.HasAnnotation(o, names.DisableOwnershipLabels) {
		l.carry(o.Object, live.Object, podLabels...)
	}
	if manifest.Map(o.Object, "spec", "selector", "matchLabels") != nil {
		l.carry(o.Object, live.Object, "spec", "selector", "matchLabels")
	}
	// Claim templates are as immutable as the selector.
	liveClaims := manifest.Maps(live.Object, "spec", "volumeClaimTemplates")
	for i, claim := range manifest.Maps(o.Object, "spec", "volumeClaimTemplates") {
		if i < len(liveClaims) {
			l.carry(claim, liveClaims[i], "metadata", "labels")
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

// CarryAll is Carry for the manifests that have a live object. It then takes the
// app label out of each Service selector in which it would shut out the pods of
// a workload that the selector was written for.
func (l Labelling) CarryAll(manifests []*resources.Object, liveOf func(*resources.Object) *resources.Object) {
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
				l.Carry(o, live)
			}
			value := manifest.String(o.Object, append(path, l.Key)...)
			workloads[value] = append(workloads[value], o)
		} else if manifest.Kind(o) == manifest.Service && l.steers(manifest.Map(o.Object, "spec", "selector")) {
			if live != nil {
				l.carry(o.Object, live.Object, "spec", "selector")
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

// steers reports whether a selector's app label is left to the app. It is not
// where the author has written one, or has opted out of a scoped app's.
func (l Labelling) steers(selector map[string]any) bool {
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
