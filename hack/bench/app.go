package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/pkg/resources"
)

type object = resources.Object

// app is a set of manifests. Each knows the file that it belongs in.
type app struct {
	name    string
	objects []*object
}

//go:embed service.yaml
var serviceManifest string

const (
	objectsPerService = 4
	editAnnotation    = "bench/edit"
)

// openApp generates an app of a size, or reads a folder.
func openApp(ctx context.Context, name string) (*app, error) {
	size, err := strconv.Atoi(name)
	if err != nil {
		return readApp(ctx, name)
	}
	if size <= 0 || size%objectsPerService != 0 {
		return nil, fmt.Errorf("an app's size must be a positive multiple of %d, not %d", objectsPerService, size)
	}
	a := &app{name: name}
	for i := range size / objectsPerService {
		service := fmt.Sprintf("service-%04d", i)
		objects, err := resources.Parse(service, []byte(strings.ReplaceAll(serviceManifest, "NAME", service)))
		if err != nil {
			return nil, err
		}
		a.objects = append(a.objects, objects...)
	}
	return a, nil
}

func readApp(ctx context.Context, dir string) (*app, error) {
	objects, err := resources.Load(ctx, []string{dir}, resources.LoadOptions{Warn: func(err error) { log.Print(err) }})
	a := &app{filepath.Base(dir), objects}
	if err == nil && len(a.edited()) == 0 {
		err = fmt.Errorf("%s holds no objects to edit", dir)
	}
	return a, err
}

func isCRD(o *object) bool { return o.GetKind() == "CustomResourceDefinition" }

// isPrerequisite tells whether other objects may need this one to exist first.
func isPrerequisite(o *object) bool { return isCRD(o) || o.GetKind() == "Namespace" }

// edited returns the 1% of the objects that an edit changes. CRDs are not among
// them, since Helm never upgrades those.
func (a *app) edited() []*object {
	candidates := slices.DeleteFunc(slices.Clone(a.objects), isPrerequisite)
	count := min(max(1, len(a.objects)/100), len(candidates))
	var edited []*object
	for i := range count {
		// The offset makes a generated app's kinds take turns.
		stride := len(candidates) / count
		edited = append(edited, candidates[i*stride+i%min(objectsPerService, stride)])
	}
	return edited
}

func (a *app) withEdit(mark string) *app {
	changed := &app{a.name, slices.Clone(a.objects)}
	for _, o := range a.edited() {
		edited := o.Clone()
		edited.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{editAnnotation: mark}))
		changed.objects[slices.Index(a.objects, o)] = edited
	}
	return changed
}

func (a *app) withLabel(key, value string) *app {
	changed := &app{name: a.name}
	for _, o := range a.objects {
		o = o.Clone()
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{key: value}))
		changed.objects = append(changed.objects, o)
	}
	return changed
}

func (a *app) only(keep func(*object) bool) *app {
	return &app{a.name, slices.DeleteFunc(slices.Clone(a.objects), func(o *object) bool { return !keep(o) })}
}

// write saves the app as YAML, with pairs of old and new text replaced.
func (a *app) write(dir string, replacements ...string) error {
	replacer := strings.NewReplacer(replacements...)
	files := map[string]string{}
	for _, o := range a.objects {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return err
		}
		files[o.Source.File] += "---\n" + replacer.Replace(string(document))
	}
	for i, name := range slices.Sorted(maps.Keys(files)) {
		if err := writeFile(filepath.Join(dir, fmt.Sprintf("%05d.yaml", i)), []byte(files[name])); err != nil {
			return err
		}
	}
	return nil
}
