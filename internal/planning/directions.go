package planning

import (
	"reflect"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
)

var (
	directionsPath = fieldpath.MakePathOrDie("spec", "policyTypes")
	egressPath     = fieldpath.MakePathOrDie("spec", "egress")
)

// deriveDirections keeps a NetworkPolicy's policyTypes in step with its rules,
// which the server does only on creation. A stale value would block all
// egress, or leave new rules unenforced.
func (a *apply) deriveDirections() {
	if manifest.Kind(a.body) != manifest.NetworkPolicy || fields.Has(a.change.Desired.Object, directionsPath) {
		return
	}
	live, _ := fields.Get(a.change.Live.Object, directionsPath)
	var wanted any = []any{"Ingress"}
	switch theirs := a.staying(); {
	case theirs.Has(directionsPath):
		wanted = live
	case len(manifest.Maps(a.body.Object, "spec", "egress")) > 0:
		wanted = []any{"Ingress", "Egress"}
	case theirs.Has(egressPath):
		wanted = live
	}
	if a.ours().Has(directionsPath) || !reflect.DeepEqual(live, wanted) {
		fields.Set(a.body.Object, directionsPath, wanted)
	}
}
