package normalize

import (
	"cmp"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// ForApply edits a manifest in place where a server-side apply of it as
// written would fight with a controller or fail to remove a field.
func ForApply(o *resources.Object) {
	kind := manifest.Kind(o)
	switch {
	case kind.Group == manifest.RBACGroup && o.Object["aggregationRule"] != nil:
		// A controller fills the rules in, and forcing them would empty the role.
		delete(o.Object, "rules")
	case kind.Group == manifest.AdmissionGroup:
		for _, webhook := range manifest.Maps(o.Object, "webhooks") {
			dropPlaceholderBundle(manifest.Map(webhook, "clientConfig"))
		}
	case kind == manifest.CRD:
		dropPlaceholderBundle(manifest.Map(o.Object, "spec", "conversion", "webhook", "clientConfig"))
	case kind == manifest.APIService:
		dropPlaceholderBundle(manifest.Map(o.Object, "spec"))
	case manifest.PodSpecPath(kind) != nil:
		// The server restores either name from the other, unless we own both.
		spec := manifest.Map(o.Object, manifest.PodSpecPath(kind)...)
		if account := cmp.Or(manifest.String(spec, "serviceAccountName"), manifest.String(spec, "serviceAccount")); account != "" {
			spec["serviceAccountName"], spec["serviceAccount"] = account, account
		}
	}
}

// dropPlaceholderBundle leaves a caBundle that is empty, or one newline, to its injector.
func dropPlaceholderBundle(holder map[string]any) {
	if bundle := holder["caBundle"]; bundle == "" || bundle == manifest.PlaceholderBundle {
		delete(holder, "caBundle")
	}
}
