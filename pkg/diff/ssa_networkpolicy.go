package diff

import (
	"reflect"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
)

var (
	policyTypesPath = fieldpath.MakePathOrDie("spec", "policyTypes")
	egressPath      = fieldpath.MakePathOrDie("spec", "egress")
)

// updatePolicyTypes keeps a NetworkPolicy's policyTypes in step with its rules. The server derives
// them only on creation, and a stale value would block all egress or leave new rules unenforced.
func (a *apply) updatePolicyTypes() {
	if manifest.Kind(a.body) != manifest.NetworkPolicy || fields.Has(a.change.Desired.Object, policyTypesPath) {
		return
	}
	live, _ := fields.Get(a.change.Live.Object, policyTypesPath)
	var wanted any = []any{"Ingress"}
	switch theirs := a.staying(); {
	case theirs.Has(policyTypesPath):
		wanted = live
	case len(manifest.Maps(a.body.Object, "spec", "egress")) > 0:
		wanted = []any{"Ingress", "Egress"}
	case theirs.Has(egressPath):
		wanted = live
	}
	if a.ours().Has(policyTypesPath) || !reflect.DeepEqual(live, wanted) {
		fields.Set(a.body.Object, policyTypesPath, wanted)
	}
}
