package forecast

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/spelling"
	"github.com/deployer/deployer/pkg/resources"
)

// This file tells whether somebody but deployer will write an object or a key that is missing.

// anyObject reports whether an object of the workload's app, or of one before it, passes a test.
func (r *run) anyObject(w *workload, test func(*resources.Object) bool) bool {
	for _, app := range r.apps {
		if app != w.app && !w.app.After.Has(app.ID) {
			continue
		}
		for _, step := range app.Steps {
			if step.Desired != nil && test(step.Desired) {
				return true
			}
		}
		for key, o := range app.Live {
			if r.changes[key] == nil && test(o) {
				return true
			}
		}
	}
	return false
}

// anyJob reports whether a Job or a hook's Pod that passes a test runs before the workload, or beside it.
func (r *run) anyJob(w *workload, test func(change, *corev1.Pod) bool) bool {
	return slices.ContainsFunc(slices.Concat(r.byKind[manifest.Job], r.byKind[manifest.Pod]), func(c change) bool {
		inTime := c.app == w.app && (c.Stage <= w.Stage || !w.awaited()) || w.app.After.Has(c.app.ID)
		return inTime && c.Desired != nil && c.Desired.Key() != w.Object().Key() && (c.Hook || manifest.Kind(c.Desired) == manifest.Job) &&
			test(c, manifest.As[corev1.Pod](podOf(c.Desired).Object))
	})
}

// willBeWritten reports whether a controller or a Job is likely to supply what is missing. existing may be nil.
func (r *run) willBeWritten(ctx context.Context, w *workload, key resources.Key, existing *resources.Object) bool {
	if existing != nil && existing.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		return true
	}
	if r.anyObject(w, func(o *resources.Object) bool { return asksFor(o, key) || existing == nil && mayName(o, key) }) {
		return true
	}
	// What a Job does is in its image, so signs have to tell.
	own := existing != nil || slices.ContainsFunc(r.changes[key], func(c change) bool { return c.app == w.app })
	return r.anyJob(w, func(job change, pod *corev1.Pod) bool {
		switch {
		case mentions(pod, key.Name):
			return true
		case own:
			return existing != nil && len(keysOf(existing)) == 0 || r.grantsWrite(w, key)
		}
		// A name that is close to an existing one is more likely misspelt.
		return (job.Hook || r.grantsWrite(w, key) || r.hasOutsideAccount(w, pod)) && spelling.Nearest(key.Name, r.namesLike(ctx, key)) == ""
	})
}

// hasOutsideAccount reports whether a pod's ServiceAccount is from outside the app, and so may have any permission.
func (r *run) hasOutsideAccount(w *workload, pod *corev1.Pod) bool {
	account := manifest.KeyOf(manifest.ServiceAccount, pod.Namespace, pod.Spec.ServiceAccountName)
	return account.Name != "" && account.Name != "default" && r.changes[account] == nil && w.app.Live[account] == nil
}

// asksFor reports whether an object has a controller write another, as a Certificate, an ExternalSecret or an Ingress with TLS does.
func asksFor(o *resources.Object, key resources.Key) bool {
	kind, wanted := manifest.Kind(o), strings.ToLower(key.Kind)
	if manifest.BuiltIn(kind.Group) && kind != manifest.Service && kind.Kind != "Ingress" || o.GetNamespace() != "" && o.GetNamespace() != key.Namespace {
		return false
	}
	dedicated := strings.Contains(kind.Kind, key.Kind) || kind.Kind == "Bundle"
	for path, scalar := range manifest.Scalars(o) {
		if path = strings.ToLower(path); scalar.Text == key.Name && (dedicated || strings.Contains(path, wanted)) {
			return true
		}
	}
	return false
}

// mayName reports whether a controller may name a new object after this one, as operators name a database's Secret and a StatefulSet its claims.
func mayName(o *resources.Object, key resources.Key) bool {
	kind := manifest.Kind(o)
	makes := !manifest.BuiltIn(kind.Group) && !strings.HasSuffix(kind.Kind, "Monitor") && !strings.HasSuffix(kind.Kind, "Route") && !strings.HasSuffix(kind.Kind, "Rule") ||
		kind == manifest.StatefulSet && key.GroupKind() == manifest.PersistentVolumeClaim
	return makes && strings.Contains(key.Name, o.GetName())
}

// mentions reports whether a container is told a name.
func mentions(pod *corev1.Pod, name string) bool {
	word := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(name) + `($|[^\w.-])`)
	return slices.ContainsFunc(containersOf(pod), func(c corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(c.Command, c.Args), word.MatchString) ||
			slices.ContainsFunc(c.Env, func(variable corev1.EnvVar) bool { return word.MatchString(variable.Value) })
	})
}

// grantsWrite reports whether a role lets some pod write an object.
func (r *run) grantsWrite(w *workload, key resources.Key) bool {
	return r.anyObject(w, func(o *resources.Object) bool {
		if manifest.IsRoleBinding(manifest.Kind(o)) {
			return slices.Contains([]string{"edit", "admin", "cluster-admin"}, manifest.String(o.Object, "roleRef", "name"))
		}
		return manifest.Kind(o).Group == manifest.RBACGroup && slices.ContainsFunc(manifest.Maps(o.Object, "rules"), func(rule map[string]any) bool {
			return manifest.Lists(rule, "verbs", "create", "update", "patch") && manifest.Lists(rule, "resources", strings.ToLower(key.Kind)+"s") &&
				(fields.IsEmpty(rule["resourceNames"]) || manifest.Lists(rule, "resourceNames", key.Name))
		})
	})
}

// inert matches the labels and annotations that ask no controller to write.
var inert = regexp.MustCompile(`^([^/]*$|(deployer|checksum|kapp\.k14s\.io|(.*\.)?(helm\.sh|kubernetes\.io|argoproj\.io))/)`)

// mayBeWritten reports whether there is any sign that somebody else writes to an object of the app. existing may be nil.
func (r *run) mayBeWritten(w *workload, key resources.Key, existing *resources.Object) bool {
	if existing != nil {
		marks := slices.AppendSeq(slices.Collect(maps.Keys(existing.GetLabels())), maps.Keys(existing.GetAnnotations()))
		if len(keysOf(existing)) == 0 || slices.ContainsFunc(marks, func(mark string) bool { return !inert.MatchString(mark) }) {
			return true
		}
	}
	if live := w.app.Live[key]; live != nil && slices.ContainsFunc(manifest.Maps(live.Object, "metadata", "managedFields"), func(entry map[string]any) bool {
		return entry["manager"] != w.app.FieldManager && len(manifest.Map(entry, "fieldsV1", "f:data"))+len(manifest.Map(entry, "fieldsV1", "f:binaryData")) > 0
	}) {
		return true
	}
	return r.grantsWrite(w, key) || r.anyJob(w, func(_ change, pod *corev1.Pod) bool { return r.hasOutsideAccount(w, pod) })
}
