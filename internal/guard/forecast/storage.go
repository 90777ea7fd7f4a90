package forecast

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// This file holds volume claims against quotas. A dry run judges one claim at a time, and none of a StatefulSet's.

// growingClaims returns the claims that the run creates or expands, in the form that takes findings.
func (r *run) growingClaims() (claims []*workload) {
	for _, c := range r.byKind[manifest.PersistentVolumeClaim] {
		if c.Op == diff.Create || c.Op == diff.Update && manifest.RequestedStorage(c.result().Object).Cmp(*manifest.RequestedStorage(c.Live.Object)) > 0 {
			claims = append(claims, &workload{change: c, kind: manifest.PersistentVolumeClaim, stored: c.result()})
		}
	}
	return claims
}

func (w *workload) makesClaims() bool {
	return w.starts() && len(manifest.ClaimTemplates(w.stored)) > 0
}

// storageUsage returns what a quota charges for a claim or a claim template.
func storageUsage(claim map[string]any) map[corev1.ResourceName]amount {
	size, one := amountOf(*manifest.RequestedStorage(claim)), amount(1000)
	class := corev1.ResourceName(manifest.String(claim, "spec", "storageClassName") + ".storageclass.storage.k8s.io/")
	return map[corev1.ResourceName]amount{
		corev1.ResourceRequestsStorage: size, class + corev1.ResourceRequestsStorage: size,
		corev1.ResourcePersistentVolumeClaims: one, class + corev1.ResourcePersistentVolumeClaims: one, "count/" + corev1.ResourcePersistentVolumeClaims: one,
	}
}

// checkStorage reports each limit that the claims would exceed, for the claim or StatefulSet that adds most.
func (n *namespace) checkStorage(ctx context.Context, growing []*workload) {
	if len(growing) == 0 {
		return
	}
	for _, l := range n.limits(ctx) {
		onStorage := strings.HasSuffix(string(l.name), "requests.storage") || strings.HasSuffix(string(l.name), "persistentvolumeclaims")
		if !onStorage || len(l.quota.Spec.Scopes) > 0 || l.quota.Spec.ScopeSelector != nil {
			continue
		}
		claims, known := n.afterwards(ctx, manifest.PersistentVolumeClaim.WithVersion("v1"), n.name)
		if !known {
			return
		}
		n.checkStorageLimit(ctx, l, growing, slices.DeleteFunc(claims, manifest.Terminating))
	}
}

func (n *namespace) checkStorageLimit(ctx context.Context, l limit, growing []*workload, claims []*resources.Object) {
	var needs amount
	for _, claim := range claims {
		needs += storageUsage(claim.Object)[l.name]
	}
	var blamed *workload
	var most amount
	awaited := true
	for _, w := range growing {
		adds := w.addedStorage(l.name, claims)
		if w.kind != manifest.PersistentVolumeClaim {
			needs += adds
		}
		if awaited = awaited && (adds <= 0 || w.awaited()); adds > most {
			blamed, most = w, adds
		}
	}
	if hard := l.quota.Spec.Hard[l.name]; blamed != nil && needs > amountOf(hard) {
		certain := l.enforced && awaited == blamed.awaited() && !n.changesPolicies() && !n.claimsMayGo(claims) && !n.autoscaled(ctx)
		blamed.reportQuota(certain, "ResourceQuota %q allows %s of %s, and the namespace needs %s for its volume claims", l.quota.Name, &hard, l.name, needs.like(hard))
	}
}

// addedStorage returns by how much a claim grows, or what the claims take that a StatefulSet has yet to make.
func (w *workload) addedStorage(name corev1.ResourceName, claims []*resources.Object) (added amount) {
	if w.kind == manifest.PersistentVolumeClaim {
		if w.Live != nil {
			added = -storageUsage(w.Live.Object)[name]
		}
		return added + storageUsage(w.stored.Object)[name]
	}
	first := manifest.Int(w.stored.Object, 0, "spec", "ordinals", "start")
	for templateName, template := range manifest.ClaimTemplates(w.stored) {
		missing := w.replicas
		for _, claim := range claims {
			suffix, found := strings.CutPrefix(claim.GetName(), templateName+"-"+w.stored.GetName()+"-")
			if ordinal, err := strconv.Atoi(suffix); found && err == nil && ordinal >= first && ordinal < first+w.replicas {
				missing--
			}
		}
		added += amount(missing) * storageUsage(template)[name]
	}
	return added
}

// claimsMayGo reports whether room may be made without a step of the run: a claim goes with its owner, and a StatefulSet's may go with its pod.
func (n *namespace) claimsMayGo(claims []*resources.Object) bool {
	return slices.ContainsFunc(claims, func(o *resources.Object) bool { return len(o.GetOwnerReferences()) > 0 }) ||
		slices.ContainsFunc(n.workloads, func(w *workload) bool {
			return w.unsure || w.kind == manifest.StatefulSet && w.Live != nil && w.replicas < replicasOf(w.Live)
		})
}
