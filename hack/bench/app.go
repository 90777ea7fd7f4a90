package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

type object = unstructured.Unstructured

// app is a set of manifest files.
type app struct {
	name  string
	files [][]*object
}

//go:embed service.yaml
var serviceManifest string

const (
	objectsPerService = 4
	editAnnotation    = "bench/edit"
)

// openApp generates an app of a size, or reads a folder.
func openApp(name string) (*app, error) {
	size, err := strconv.Atoi(name)
	if err != nil {
		return readApp(name)
	}
	if size <= 0 || size%objectsPerService != 0 {
		return nil, fmt.Errorf("an app's size must be a positive multiple of %d, not %d", objectsPerService, size)
	}
	a := &app{name: name}
	for i := range size / objectsPerService {
		if err := a.add([]byte(strings.ReplaceAll(serviceManifest, "NAME", fmt.Sprintf("service-%04d", i)))); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func readApp(dir string) (*app, error) {
	a := &app{name: filepath.Base(dir)}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		if err == nil {
			err = a.add(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	if err == nil && len(a.edited()) == 0 {
		err = fmt.Errorf("%s holds no objects to edit", dir)
	}
	return a, err
}

func (a *app) add(text []byte) error {
	var file []*object
	decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		var o *object
		err := decoder.Decode(&o)
		switch {
		case errors.Is(err, io.EOF):
			a.files = append(a.files, file)
			return nil
		case err == nil && o != nil && o.IsList():
			err = o.EachListItem(func(item runtime.Object) error {
				file = append(file, item.(*object))
				return nil
			})
		case err == nil && o != nil:
			file = append(file, o)
		}
		if err != nil {
			return err
		}
	}
}

func (a *app) objects() []*object { return slices.Concat(a.files...) }

func isCRD(o *object) bool { return o.GetKind() == "CustomResourceDefinition" }

// isPrerequisite tells whether other objects may need this one to exist first.
func isPrerequisite(o *object) bool { return isCRD(o) || o.GetKind() == "Namespace" }

// edited returns the 1% of the objects that an edit changes. CRDs are not among
// them, since Helm never upgrades those.
func (a *app) edited() []*object {
	all := a.objects()
	count := max(1, len(all)/100)
	candidates := slices.DeleteFunc(all, isPrerequisite)
	count = min(count, len(candidates))
	var edited []*object
	for i := range count {
		// The offset makes a generated app's kinds take turns.
		stride := len(candidates) / count
		edited = append(edited, candidates[i*stride+i%min(objectsPerService, stride)])
	}
	return edited
}

// mapped returns a copy of the app with each object changed, or dropped for nil.
func (a *app) mapped(change func(*object) *object) *app {
	mapped := &app{name: a.name}
	for _, file := range a.files {
		var changed []*object
		for _, o := range file {
			if o = change(o); o != nil {
				changed = append(changed, o)
			}
		}
		mapped.files = append(mapped.files, changed)
	}
	return mapped
}

func (a *app) withEdit(mark string) *app {
	edited := a.edited()
	return a.mapped(func(o *object) *object {
		if slices.Contains(edited, o) {
			o = o.DeepCopy()
			o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{editAnnotation: mark}))
		}
		return o
	})
}

func (a *app) withLabel(key, value string) *app {
	return a.mapped(func(o *object) *object {
		o = o.DeepCopy()
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{key: value}))
		return o
	})
}

func (a *app) only(keep func(*object) bool) *app {
	return a.mapped(func(o *object) *object {
		if keep(o) {
			return o
		}
		return nil
	})
}

// write saves the app as YAML, with pairs of old and new text replaced.
func (a *app) write(dir string, replacements ...string) error {
	replacer := strings.NewReplacer(replacements...)
	for i, file := range a.files {
		if len(file) == 0 {
			continue
		}
		var text strings.Builder
		for _, o := range file {
			document, err := yaml.Marshal(o.Object)
			if err != nil {
				return err
			}
			text.WriteString("---\n" + replacer.Replace(string(document)))
		}
		if err := writeFile(filepath.Join(dir, fmt.Sprintf("%05d.yaml", i)), []byte(text.String())); err != nil {
			return err
		}
	}
	return nil
}
