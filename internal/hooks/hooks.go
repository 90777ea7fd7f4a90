// Package hooks reads Helm's hook annotations, and arranges the hooks around a plan's other steps.
package hooks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	hookAnnotation         = names.HelmHook
	weightAnnotation       = "helm.sh/hook-weight"
	deletePolicyAnnotation = "helm.sh/hook-delete-policy"
)

// Action is the operation before and after which hooks run. No hook runs for the empty Action.
type Action string

// The actions, as the names of Helm's events have them.
const (
	Install  Action = "install"
	Upgrade  Action = "upgrade"
	Rollback Action = "rollback"
	Delete   Action = "delete"
	Test     Action = "test"
)

// Hook is an object that runs around an action instead of being part of the app's ordinary objects.
type Hook struct {
	events []string
	Weight int
	// Recreate means that an existing object of the hook's name is deleted first. Otherwise it is updated.
	Recreate                         bool
	DeleteOnSuccess, DeleteOnFailure bool
}

var knownEvents = []string{
	"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete",
	"pre-rollback", "post-rollback", "test", "test-success", "test-failure",
}

// ParseHook returns nil for an ordinary object.
func ParseHook(o *resources.Object) (*Hook, error) {
	events := commaList(o, hookAnnotation)
	// Helm 2 marked CRDs with crd-install. They are ordinary objects here, so that no hook policy deletes them.
	if len(events) == 0 || slices.Contains(events, "crd-install") {
		return nil, nil
	}
	for _, event := range events {
		if !slices.Contains(knownEvents, event) {
			return nil, o.At("metadata.annotations."+hookAnnotation).Errorf("%s: unknown hook %q", hookAnnotation, event)
		}
	}
	hook := &Hook{events: events}
	hook.Weight, _ = strconv.Atoi(strings.TrimSpace(manifest.Annotation(o, weightAnnotation))) // Helm reads what is no number as 0
	kind := manifest.Kind(o)
	// A Namespace or CRD with a deploy hook counts as an ordinary object: it is applied before any hook anyway, and
	// recreating it would delete all that it holds.
	if hook.Deploys() && (kind == manifest.Namespace || kind == manifest.CRD) {
		return nil, nil
	}
	// Helm never deletes a CRD.
	if policies := commaList(o, deletePolicyAnnotation); kind != manifest.CRD {
		hook.DeleteOnSuccess, hook.DeleteOnFailure = slices.Contains(policies, "hook-succeeded"), slices.Contains(policies, "hook-failed")
		// A Job or a Pod is always recreated, since one that is left from an earlier run would not run again.
		hook.Recreate = len(policies) == 0 || slices.Contains(policies, "before-hook-creation") || hook.DeleteOnSuccess || completes(o)
	}
	return hook, nil
}

// Is reports whether an object is a hook.
func Is(o *resources.Object) bool {
	hook, _ := ParseHook(o)
	return hook != nil
}

// Marked reports whether an object has a hook's annotation, as has a Namespace or CRD that is written like an ordinary object.
func Marked(o *resources.Object) bool { return len(commaList(o, hookAnnotation)) > 0 }

// Runs says whether the hook runs before and after the rest of an action.
func (h *Hook) Runs(action Action) (before, after bool) {
	if action == Test {
		return slices.Contains(h.events, "test") || slices.Contains(h.events, "test-success"), false
	}
	return slices.Contains(h.events, "pre-"+string(action)), slices.Contains(h.events, "post-"+string(action))
}

// RunsIn reports whether the hook runs in any of the actions.
func (h *Hook) RunsIn(actions ...Action) bool {
	return slices.ContainsFunc(actions, func(action Action) bool {
		before, after := h.Runs(action)
		return before || after
	})
}

// Deploys reports whether the hook runs in an install or an upgrade.
func (h *Hook) Deploys() bool { return h.RunsIn(Install, Upgrade) }

// DoesWork reports whether a hook has a result to wait for, unlike a ServiceAccount or ConfigMap that other hooks only
// use. Custom resources count, since one may act as a job or create a Secret that the next hook needs.
func DoesWork(o *resources.Object) bool {
	return completes(o) || !manifest.BuiltIn(manifest.Kind(o).Group)
}

// completes reports whether an object is a Job or a Pod, which run to completion.
func completes(o *resources.Object) bool {
	return manifest.Kind(o) == manifest.Job || manifest.Kind(o) == manifest.Pod
}

func commaList(o *resources.Object, key string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(manifest.Annotation(o, key), ",", " ")))
}
