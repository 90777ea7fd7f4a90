package fields

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/deployer/deployer/pkg/resources"
)

// Schema merges objects locally with the API server's own field manager. It
// lacks the server's defaults, canonical forms, validation and admission.
type Schema struct {
	Types managedfields.TypeConverter
}

// CRDSchema builds the Schema for one version of a CRD that the server may
// not have seen yet. Without a usable openAPIV3Schema every list is atomic.
func CRDSchema(gvk schema.GroupVersionKind, openAPIV3Schema map[string]any) Schema {
	var model spec.Schema
	raw, err := json.Marshal(openAPIV3Schema)
	if err != nil || json.Unmarshal(raw, &model) != nil || len(model.Properties) == 0 {
		return Schema{managedfields.NewDeducedTypeConverter()}
	}
	freeForm := new(spec.Schema).Typed("object", "")
	freeForm.AddExtension("x-kubernetes-preserve-unknown-fields", true)
	model.SetProperty("metadata", *freeForm).SetProperty("apiVersion", *spec.StringProperty()).SetProperty("kind", *spec.StringProperty())
	model.AddExtension("x-kubernetes-group-version-kind", []any{map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}})
	types, err := managedfields.NewTypeConverter(map[string]*spec.Schema{gvk.Kind: &model}, false)
	if err != nil {
		return Schema{managedfields.NewDeducedTypeConverter()}
	}
	return Schema{types}
}

// Apply returns what an apply of body would make of a live object with these
// entries, or the server's own conflict error.
func (s Schema) Apply(live *resources.Object, entries Entries, body *resources.Object, manager string, force bool) (*resources.Object, error) {
	gvk := body.GroupVersionKind()
	merger, err := managedfields.NewDefaultCRDFieldManager(s.Types, sameVersion{},
		unstructuredscheme.NewUnstructuredDefaulter(), unstructuredscheme.NewUnstructuredCreator(), gvk, gvk.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	items, err := entries.Encode()
	if err != nil {
		return nil, err
	}
	current := s.WithoutInvalidFields(live)
	current.SetManagedFields(items)
	// The old status may not fit a new schema, and no apply here touches it.
	delete(current.Object, "status")
	merged, err := merger.Apply(&current.Unstructured, body.DeepCopy(), manager, force)
	if err != nil {
		return nil, err
	}
	result, ok := merged.(*unstructured.Unstructured)
	if !ok {
		return nil, fmt.Errorf("the merge returned a %T", merged)
	}
	if status, found := live.Object["status"]; found {
		result.Object["status"] = runtime.DeepCopyJSONValue(status)
	}
	return resources.New(result.Object), nil
}

// WithoutInvalidFields returns a copy of an object that fits the schema.
func (s Schema) WithoutInvalidFields(o *resources.Object) *resources.Object {
	fitted := o.Clone()
	for _, path := range s.InvalidFields(o) {
		Remove(fitted.Object, path)
	}
	return fitted
}

// InvalidFields returns the fields of an object that its CRD has since dropped or given another type.
func (s Schema) InvalidFields(o *resources.Object) []fieldpath.Path {
	invalid, _ := s.check(o)
	return invalid
}

// Mistakes returns the object's violations of the schema, sorted by path.
func (s Schema) Mistakes(o *resources.Object) typed.ValidationErrors {
	_, mistakes := s.check(o)
	slices.SortFunc(mistakes, func(a, b typed.ValidationError) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(mistakes, func(a, b typed.ValidationError) bool { return a.Path == b.Path })
}

// check validates an object. The validator stops at the first unknown field of each map, so check removes the invalid
// fields and validates again until it finds no more.
func (s Schema) check(o *resources.Object) (invalid []fieldpath.Path, all typed.ValidationErrors) {
	for rest := o.DeepCopy(); ; {
		var problems typed.ValidationErrors
		_, err := s.Types.ObjectToTyped(rest, typed.AllowDuplicates)
		errors.As(err, &problems)
		all = append(all, problems...)
		known := len(invalid)
		for _, problem := range problems {
			for _, path := range (Pattern{problem.Path}).Resolve(rest.Object, nil, fieldpath.NewSet()) {
				if len(path) > 0 && path[len(path)-1].FieldName != nil && !isKey(path) {
					Remove(rest.Object, path)
					invalid = append(invalid, path)
				}
			}
		}
		if len(invalid) == known {
			return invalid, all
		}
	}
}

// Fields returns the fields that an apply of the object would own.
func (s Schema) Fields(o *resources.Object) (*fieldpath.Set, error) {
	value, err := s.Types.ObjectToTyped(&o.Unstructured, typed.AllowDuplicates)
	if err != nil {
		return nil, err
	}
	set, err := value.ToFieldSet()
	if err != nil {
		return nil, err
	}
	return set.RecursiveDifference(unowned), nil
}

// unowned are the fields that never appear in an entry of the main resource.
var unowned = fieldpath.NewSet(
	fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"), fieldpath.MakePathOrDie("status"),
	fieldpath.MakePathOrDie("metadata", "name"), fieldpath.MakePathOrDie("metadata", "namespace"),
	fieldpath.MakePathOrDie("metadata", "uid"), fieldpath.MakePathOrDie("metadata", "resourceVersion"),
	fieldpath.MakePathOrDie("metadata", "generation"), fieldpath.MakePathOrDie("metadata", "creationTimestamp"),
	fieldpath.MakePathOrDie("metadata", "managedFields"),
)

// sameVersion stands in for the server's conversion. The field manager calls only this method.
type sameVersion struct{ runtime.ObjectConvertor }

func (sameVersion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}
