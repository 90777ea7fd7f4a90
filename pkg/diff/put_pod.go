package diff

import (
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// keepAdmittedPodSpec merges a Pod's manifest into its live spec. Admission adds fields to a Pod
// only when it is created, and the server refuses a put that lacks them.
func (f *Factory) keepAdmittedPodSpec(rebased, live *resources.Object) error {
	sides := []*resources.Object{rebased, rebased, live}
	if original := lastApplied(live); original != nil {
		sides[0] = original
	} else if ours, _ := f.appliedFields(live); ours["f:spec"] != nil {
		sides[0] = resources.New(fields.Extract(live.Object, ours).(map[string]any))
	}
	specs := make([][]byte, len(sides))
	for i, side := range sides {
		var err error
		if specs[i], err = json.Marshal(side.Object["spec"]); err != nil {
			return err
		}
	}
	types, err := strategicpatch.NewPatchMetaFromStruct(corev1.PodSpec{})
	if err != nil {
		return err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(specs[0], specs[1], specs[2], types, true)
	if err != nil {
		return nil //nolint:nilerr // a malformed spec is for the server to report, with its path
	}
	merged, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(specs[2], patch, types)
	if err != nil {
		return err
	}
	var spec map[string]any
	if err := utiljson.Unmarshal(merged, &spec); err != nil {
		return err
	}
	// Tolerations have no merge key, and none may be taken away.
	wanted, tolerations := manifest.Maps(spec, "tolerations"), manifest.Maps(live.Object, "spec", "tolerations")
	if len(wanted) < len(tolerations) && reflect.DeepEqual(wanted, tolerations[:len(wanted)]) {
		spec["tolerations"] = runtime.DeepCopyJSONValue(manifest.Map(live.Object, "spec")["tolerations"])
	}
	rebased.Object["spec"] = spec
	return nil
}
