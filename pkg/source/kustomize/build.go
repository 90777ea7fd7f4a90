// Package kustomize builds kustomizations, and applies Kustomize's patches to any objects.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/deployer/deployer/internal/abandon"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

var (
	// library guards Kustomize's library, which keeps its OpenAPI schema in global variables.
	// Between uses they hold at most the built-in schema, which is slow to load.
	library     sync.Mutex
	libraryUsed bool

	builtInSchema = openapi.GetSchemaVersion()
)

// maxCopiedBytes bounds a JSON patch's copy operations, each of which may double an object. The API server allows as much.
const maxCopiedBytes = 3 << 20

// hasOwnSchema reports whether the last build had an `openapi` field.
func hasOwnSchema() bool { return openapi.GetSchemaVersion() != builtInSchema }

// build builds the kustomization in a folder or at a git URL as kubectl does.
// It decrypts the files that SOPS encrypted, and returns their secret values.
func build(ctx context.Context, dir string) ([]*resources.Object, []redact.Value, error) {
	if isKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	files := newFiles(ctx)
	var objects []*resources.Object
	var dependents []redact.Value
	err := exclusively(ctx, func() (err error) {
		objects, err = files.build(dir)
		// A kustomization's own schema was laid over whatever earlier uses had loaded, which kubectl would not have.
		if libraryUsed && hasOwnSchema() {
			openapi.ResetOpenAPI()
			files = newFiles(ctx)
			objects, err = files.build(dir)
		}
		if err == nil {
			dependents = files.dependents(dir, objects)
		}
		return err
	})
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx) // the abandoned build may still use files
	}
	values := files.decrypter.Values()
	if err != nil {
		return nil, nil, redact.New(values).Error(err)
	}
	return objects, append(relocate(values, objects), dependents...), nil
}

// exclusively uses the library, which takes no context: a cancelled call is abandoned.
func exclusively(ctx context.Context, use func() error) error {
	_, err := abandon.Run(ctx, func() (_ struct{}, err error) {
		library.Lock()
		defer library.Unlock()
		jsonpatch.AccumulatedCopySizeLimit = maxCopiedBytes
		defer func() {
			if libraryUsed = true; hasOwnSchema() {
				openapi.ResetOpenAPI()
			}
			// The library panics on some malformed input, such as a label that is a list.
			if cause := recover(); cause != nil {
				err = fmt.Errorf("Kustomize cannot handle the input: %v", cause)
			}
		}()
		return struct{}{}, use()
	})
	return err
}

// build goes a second time without asking for origins, if a replacement or a patch has copied one out of its annotation.
func (f *files) build(dir string) ([]*resources.Object, error) {
	located, err := f.buildOnce(dir)
	if err != nil || f.keepOrigins || !slices.ContainsFunc(located, mentionsOrigin) {
		return located, err
	}
	plain := newFiles(f.ctx)
	plain.decrypter, plain.withoutOrigins = f.decrypter, true
	objects, err := plain.buildOnce(dir)
	if err == nil && len(objects) == len(located) {
		for i, o := range objects {
			o.Source = located[i].Source
		}
	}
	return objects, err
}

func mentionsOrigin(o *resources.Object) bool {
	return strings.Contains(fmt.Sprint(o.Object), "config.kubernetes.io/origin")
}

func (f *files) buildOnce(dir string) ([]*resources.Object, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(f, dir)
	// Kustomize takes a file that it cannot read for a folder, and reports that instead.
	if f.failure != nil {
		return nil, f.failure
	} else if err != nil {
		return nil, f.explain(dir, err)
	}
	var objects []*resources.Object
	var errs []error
	for _, r := range built.Resources() {
		source, err := f.sourceOf(r)
		if err != nil {
			return nil, err
		}
		o, err := toObject(r, source)
		objects, errs = append(objects, o), append(errs, err)
	}
	return objects, errors.Join(errs...)
}

// toObject goes through the loader, so that an object is checked as one from a file is.
func toObject(r *resource.Resource, source resources.Source) (*resources.Object, error) {
	text, err := r.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", source, r.CurId(), err)
	}
	objects, err := resources.Parse("built", text)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, mistake := range joined.Unwrap() {
			if at, located := errors.AsType[*resources.Error](mistake); located {
				at.Source, at.Where = source, source.String()
			}
		}
		return nil, err
	} else if len(objects) != 1 {
		return nil, fmt.Errorf("%s: %s is not one object", source, r.CurId())
	}
	objects[0].Source = source
	return objects[0], nil
}

// relocate adds, for the values that are masked in their own field only, the
// objects that hold them now. Kustomize adds to both ends of a name.
func relocate(values []redact.Value, objects []*resources.Object) []redact.Value {
	var moved []redact.Value
	for _, value := range values {
		if moved = append(moved, value); len(value.Text) >= redact.MinLength {
			continue
		}
		from := value.Field
		for _, o := range objects {
			// A generator's file names no object.
			generated := from.Kind == "" && o.GetKind() == "ConfigMap" && isKustomization(o.Source.File)
			if generated || from.Kind == o.GetKind() && strings.Contains(o.GetName(), from.Name) {
				moved = append(moved, redact.NewValue(value.Text, redact.Field{Kind: o.GetKind(), Name: o.GetName(), Path: from.Path}))
			}
		}
	}
	return moved
}
