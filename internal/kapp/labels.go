package kapp

import (
	"crypto/md5" //nolint:gosec // kapp's format; it only names an object
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// Association returns the value of an object's association label.
func Association(key resources.Key) string {
	return fmt.Sprintf("v1.%x", md5.Sum([]byte(key.String())))
}

// CarryLabels gives a manifest's selector and templates the app labels that
// the live object has there. A selector cannot change, and a changed template
// restarts the pods. scoped says that the manifest has had labels added.
func CarryLabels(o, live *resources.Object, appKey string, scoped bool) {
	keys := slices.Compact([]string{appKey, names.AppLabel, names.AssociationLabel})
	carry := func(to, from map[string]any, path ...string) {
		for _, key := range keys {
			if value, found := manifest.Map(from, path...)[key]; found {
				manifest.EnsureMap(to, path...)[key] = value
			}
		}
	}
	kind := manifest.Kind(o)
	if kind == manifest.Service && !scoped && len(manifest.Map(o.Object, "spec", "selector")) > 0 {
		carry(o.Object, live.Object, "spec", "selector")
	}
	podSpec := normalize.PodSpecPath(kind)
	if len(podSpec) < 2 {
		return
	}
	if !scoped || !manifest.HasAnnotation(o, "kapp.k14s.io/disable-default-ownership-label-rules") {
		carry(o.Object, live.Object, slices.Concat(podSpec[:len(podSpec)-1], []string{"metadata", "labels"})...)
	}
	if selector := manifest.Map(o.Object, "spec", "selector", "matchLabels"); selector != nil {
		if scoped {
			delete(selector, appKey)
		}
		carry(o.Object, live.Object, "spec", "selector", "matchLabels")
	}
	// Claim templates are as immutable as the selector.
	liveClaims := manifest.Maps(live.Object, "spec", "volumeClaimTemplates")
	for i, claim := range manifest.Maps(o.Object, "spec", "volumeClaimTemplates") {
		if i < len(liveClaims) {
			for _, key := range keys {
				delete(manifest.Map(claim, "metadata", "labels"), key)
			}
			carry(claim, liveClaims[i], "metadata", "labels")
		}
	}
}
