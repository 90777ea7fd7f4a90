package summary

import (
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Effect is what a change means to those who run the app.
type Effect string

// The effects. Their values are part of the JSON output.
const (
	Refused  Effect = "refused"
	Replaces Effect = "replace"
	Deletes  Effect = "delete"
	Restarts Effect = "restart"
	// MayRestart is where the plan cannot know, as with the pods of a custom resource.
	MayRestart Effect = "may-restart"
	// LaterImages is a new image that only pods created later get, as in a CronJob.
	LaterImages Effect = "image"
	Creates     Effect = "create"
	Changes     Effect = "change"
	Hooks       Effect = "hook"
	Leaves      Effect = "leave"
	Waits       Effect = "wait"
)

// effects is the order of the sections.
var effects = []Effect{Refused, Replaces, Deletes, Restarts, MayRestart, LaterImages, Creates, Changes, Hooks, Leaves, Waits}

// CanHurt reports whether a reviewer must not miss the effect.
func (e Effect) CanHurt() bool { return slices.Index(effects, e) < slices.Index(effects, Creates) }

// effectOf returns the effect of a step as a whole. effectOnPods refines it for each field of an update.
func effectOf(step *clusterapply.Step) Effect {
	replaces := step.Replace || step.Op == diff.Update && step.Strategy == diff.AlwaysReplace
	switch {
	case step.Hook && (!replaces || !manifest.HoldsData(step.Object())):
		return Hooks
	case step.Strategy == diff.Orphan, step.Op == diff.Update && step.Strategy == diff.Skip:
		return Leaves
	case replaces:
		return Replaces
	case step.Op == diff.Delete:
		return Deletes
	case step.Op == diff.Create:
		return Creates
	case step.Op == diff.Update:
		return Changes
	}
	return Waits
}

// mayDelete does not count the removal of a hook that holds no data.
func mayDelete(step *clusterapply.Step) bool {
	deletes := step.Op == diff.Delete && step.Strategy != diff.Orphan || step.Replace || step.Immutable != nil || step.Strategy == diff.AlwaysReplace || step.Strategy == diff.FallbackOnReplace
	return deletes && (!step.Hook || manifest.HoldsData(step.Object()))
}

// whyRestartIsOpen explains a step of the effect MayRestart.
func whyRestartIsOpen(step *clusterapply.Step) string {
	switch {
	case !rollsOut(step.After):
		return "its operator decides whether the pods restart; for a new image they usually do"
	case manifest.Map(step.Before.Object, "spec")["paused"] == true:
		return "it is unpaused, and rolls out whatever was changed while it was paused"
	}
	return "the pods stay if the server fills the same values in again"
}

// effectOnPods is the effect of one changed field of an object that is updated in place.
func effectOnPods(after *resources.Object, field Field, mode diff.Mode) Effect {
	kind := manifest.Kind(after)
	inTemplate := field.path.startsWith(".spec", ".template")
	switch {
	case rollsOut(after) && inTemplate && mode == diff.Rebase && (field.Op == Removed || field.respelt):
		// Rebase mode also shows defaults and non-canonical quantities as changes. The server may undo those,
		// and then no pod restarts.
		return MayRestart
	case rollsOut(after) && inTemplate, kind == manifest.Pod && field.Image:
		return Restarts
	case rollsOut(after) && field.path.startsWith(".spec", ".paused"):
		// The Deployment now rolls out whatever was changed while it was paused.
		return MayRestart
	case !manifest.BuiltIn(kind.Group) && (field.Image || inTemplate && manifest.Map(after.Object, "spec", "template", "spec")["containers"] != nil):
		return MayRestart
	case field.Image && manifest.PodSpecPath(kind) != nil:
		return LaterImages
	}
	return Changes
}

// rollsOut reports whether Kubernetes replaces a workload's pods when its template changes.
func rollsOut(o *resources.Object) bool {
	kind, spec := manifest.Kind(o), manifest.Map(o.Object, "spec")
	return (kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.DaemonSet) &&
		spec["paused"] != true && spec["replicas"] != int64(0) && manifest.String(spec, "updateStrategy", "type") != "OnDelete"
}
