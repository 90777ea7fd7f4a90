package normalize

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Input cleans a manifest in place: of what an export from a cluster leaves in
// it, and of spellings that the server would store differently.
func Input(o *resources.Object) error {
	// The controller counts this up, so an exported value would fight with it.
	delete(manifest.Map(o.Object, "metadata", "annotations"), names.Revision)
	switch {
	case manifest.Kind(o) == manifest.CRD:
		// In a schema, null is a value like any other.
		dropNulls(o.Object, "openAPIV3Schema")
	case manifest.BuiltIn(o.GroupVersionKind().Group):
		fillEmptyStrings(o)
		dropNulls(o.Object, "")
	default:
		dropNulls(o.Object["metadata"], "")
	}
	o.Object = Content(o).Object
	switch manifest.Kind(o) {
	case manifest.Secret:
		return foldStringData(o)
	case manifest.Job:
		dropGeneratedSelector(o)
	}
	return nil
}

// dropGeneratedSelector lets an exported Job be created again.
func dropGeneratedSelector(job *resources.Object) {
	spec := manifest.Map(job.Object, "spec")
	selected := manifest.Map(spec, "selector", "matchLabels")
	if spec["manualSelector"] == true || !slices.ContainsFunc(names.JobUIDLabels, func(key string) bool { return selected[key] != nil }) {
		return
	}
	delete(spec, "selector")
	for _, key := range slices.Concat(names.JobNameLabels, names.JobUIDLabels) {
		delete(manifest.Map(job.Object, "metadata", "labels"), key)
		delete(manifest.Map(spec, "template", "metadata", "labels"), key)
	}
}

// dropNulls removes null fields, but not below the key named by except. An
// apply would own a null field and reset it.
func dropNulls(value any, except string) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if child == nil {
				delete(value, key)
			} else if key != except {
				dropNulls(child, except)
			}
		}
	case []any:
		for _, item := range value {
			dropNulls(item, except)
		}
	}
}

// NullsBySchema removes the null fields of a custom resource that its schema
// does not allow to be null.
func NullsBySchema(value any, openAPI map[string]any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			field := manifest.Map(openAPI, "properties", key)
			if field == nil {
				field = manifest.Map(openAPI, "additionalProperties")
			}
			if child == nil && field["type"] != nil && field["nullable"] != true {
				delete(value, key)
			}
			NullsBySchema(child, field)
		}
	case []any:
		for _, item := range value {
			NullsBySchema(item, manifest.Map(openAPI, "items"))
		}
	}
}

// HasNull reports whether any field is null.
func HasNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if child == nil || HasNull(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, HasNull)
	}
	return false
}

// foldStringData does what the server would. Left to the server, an apply
// would own stringData while the values live in data, and never remove a key.
// It also checks the values here, because the server's error would quote them.
func foldStringData(secret *resources.Object) error {
	var errs []error
	for _, field := range []string{"data", "stringData"} {
		values, isMap := secret.Object[field].(map[string]any)
		if !isMap && secret.Object[field] != nil {
			errs = append(errs, secret.At(field).Errorf("%s must be a map", field))
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, isString := values[key].(string)
			raw, err := []byte(text), error(nil)
			if field == "data" {
				raw, err = base64.StdEncoding.DecodeString(text)
			}
			switch {
			case !isString:
				errs = append(errs, secret.At(field+"."+key).Errorf("%s.%s must be a string: put the value in quotes", field, key))
			case err != nil:
				errs = append(errs, secret.At(field+"."+key).Errorf("data.%s is not base64: encode it, or move it to stringData", key))
			default:
				manifest.EnsureMap(secret.Object, "data")[key] = base64.StdEncoding.EncodeToString(raw)
			}
		}
	}
	delete(secret.Object, "stringData")
	return errors.Join(errs...)
}
