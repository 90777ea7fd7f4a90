// Package hooks reads Helm's hook annotations, and arranges the hooks around a deploy's other steps.
package hooks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	hookAnnotation         = "helm.sh/hook"
	weightAnnotation       = "helm.sh/hook-weight"
	deletePolicyAnnotation = "helm.sh/hook-delete-policy"
)

// Hook is an object that runs around a deploy instead of being part of it.
type Hook struct {
	events []string
	Weight int
	// A hook's object is always deleted before it runs again. These delete it earlier.
	DeleteOnSuccess, DeleteOnFailure bool
}

// ParseHook returns nil for an ordinary object.
func ParseHook(o *resources.Object) (*Hook, error) {
	events := commaList(o, hookAnnotation)
	// Helm 2 marked CRDs with crd-install, and they must stay.
	if len(events) == 0 || slices.Contains(events, "crd-install") {
		return nil, nil
	}
	known := []string{
		"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete",
		"pre-rollback", "post-rollback", "test", "test-success", "test-failure",
	}
	for _, event := range events {
		if !slices.Contains(known, event) {
			return nil, o.At("metadata.annotations."+hookAnnotation).Errorf("%s: unknown hook %q", hookAnnotation, event)
		}
	}
	policies := commaList(o, deletePolicyAnnotation)
	hook := &Hook{events: events, DeleteOnSuccess: slices.Contains(policies, "hook-succeeded"), DeleteOnFailure: slices.Contains(policies, "hook-failed")}
	if weight := strings.TrimSpace(manifest.Annotation(o, weightAnnotation)); weight != "" {
		var err error
		if hook.Weight, err = strconv.Atoi(weight); err != nil {
			return nil, o.At("metadata.annotations."+weightAnnotation).Errorf("%s must be a whole number", weightAnnotation)
		}
	}
	// These are ordinary objects: they are applied before any hook anyway, and recreating one would delete all that it holds.
	if kind := manifest.Kind(o); hook.Deploys() && (kind == manifest.Namespace || kind == manifest.CRD) {
		return nil, nil
	}
	return hook, nil
}

// Runs says whether the hook runs before and after the rest of a deploy.
func (h *Hook) Runs(install bool) (before, after bool) {
	action := "upgrade"
	if install {
		action = "install"
	}
	return slices.Contains(h.events, "pre-"+action), slices.Contains(h.events, "post-"+action)
}

// RunsIn reports whether the hook runs in an install, or else in an upgrade.
func (h *Hook) RunsIn(install bool) bool {
	before, after := h.Runs(install)
	return before || after
}

// Deploys reports whether the hook runs in any deploy, unlike a test or a delete hook.
func (h *Hook) Deploys() bool {
	return h.RunsIn(true) || h.RunsIn(false)
}

// Alternatives reports whether two manifests are hooks that never run in the same deploy.
func Alternatives(a, b *resources.Object) bool {
	first, _ := ParseHook(a)
	second, _ := ParseHook(b)
	if first == nil || second == nil {
		return false
	}
	return !slices.ContainsFunc([]bool{true, false}, func(install bool) bool { return first.RunsIn(install) && second.RunsIn(install) })
}

func commaList(o *resources.Object, key string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(manifest.Annotation(o, key), ",", " ")))
}
