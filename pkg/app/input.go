package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	helm "github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/resources"
)

// desiredSet is an app's manifests, cleaned, named and in their namespaces:
// what a revision stores. Planning does not change them.
type desiredSet struct {
	config *config.Config
	// objects are sorted by key.
	objects []*resources.Object
	// mistakes are those of the manifests that were left out. The rest is
	// still planned, so that all mistakes are reported at once.
	mistakes []error
}

// withDocuments returns the objects and the Config documents.
func (d *desiredSet) withDocuments() []*resources.Object {
	return slices.Concat(d.objects, d.config.Documents())
}

// load reads the input. With warn, it treats mistakes as kapp does.
func (in Input) load(ctx context.Context, warn func(error)) ([]*resources.Object, error) {
	objects, err := resources.Load(ctx, in.Paths, resources.LoadOptions{Stdin: in.Stdin, Warn: warn})
	if warn != nil {
		err = kapp.GroupValidation(err)
	}
	for _, o := range in.Objects {
		objects = append(objects, o.Clone())
	}
	return objects, err
}

// newDesiredSet checks manifests and takes them over. mapping moves them
// between namespaces; it is zero for manifests that have been through here before.
func (a *App) newDesiredSet(ctx context.Context, objects []*resources.Object, r *request, mapping kapp.Options) (*desiredSet, error) {
	cfg, objects, err := config.Extract(objects, a.warn.err)
	if err != nil {
		return nil, err
	}
	kinds, err := a.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	scopes := scopeTable{kinds, map[schema.GroupKind]*resources.Object{}}
	for _, o := range objects {
		if manifest.Kind(o) == manifest.CRD {
			scopes.crds[manifest.DefinedKind(o)] = o
		}
	}

	set := &desiredSet{config: cfg}
	var records []string
	for i, o := range objects {
		hook, err := r.hook(o)
		if hook != nil && !hook.Deploys() {
			continue
		}
		if o.GetName() == "" {
			o.SetName(a.generatedName(o, r, i, hook != nil))
		}
		err = errors.Join(err, normalize.Input(o), kapp.CheckAnnotations(o, r.lenient(a.warn)), scopes.place(o, mapping, a.ref.Namespace))
		switch {
		case err != nil:
			set.mistakes = append(set.mistakes, err)
		case record.IsRecord(o):
			records = append(records, fmt.Sprintf("Resource '%s' has a disallowed label 'kapp.k14s.io/is-app' (%s)", o, o.Source))
		default:
			set.objects = append(set.objects, o)
		}
	}
	sortByKey(set.objects)
	set.mistakes = append(set.mistakes, manifest.ErrorList("Disallowed labels errors", records), set.dropRepeats(r, r.lenient(a.warn)))
	return set, nil
}

// generatedName stands in for the server, because an object needs its name for its identity.
// A hook keeps its name, or every deploy would count as a change and run it.
func (a *App) generatedName(o *resources.Object, r *request, position int, hook bool) string {
	seed := strconv.FormatInt(r.now.UnixNano(), 10)
	if hook {
		seed = a.ref.StateNamespace + "/" + a.ref.Name
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", seed, position))
	return fmt.Sprintf("%.57s%x", o.GetGenerateName(), sum[:3])
}

func sortByKey(objects []*resources.Object) {
	type keyed struct {
		key    string
		object *resources.Object
	}
	sorted := make([]keyed, len(objects))
	for i, o := range objects {
		sorted[i] = keyed{o.Key().String(), o}
	}
	slices.SortStableFunc(sorted, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	for i := range sorted {
		objects[i] = sorted[i].object
	}
}

// dropRepeats keeps one of each object. A file that is named twice is no mistake,
// nor is a pair of hooks of which one is for the install and one for upgrades.
func (d *desiredSet) dropRepeats(r *request, lenient func(error)) error {
	var lines []string
	var kept []*resources.Object
	namesakes := 0 // where the kept objects of the current key begin
	for _, again := range d.objects {
		if len(kept) > 0 && kept[namesakes].Key() != again.Key() {
			namesakes = len(kept)
		}
		i := slices.IndexFunc(kept[namesakes:], func(first *resources.Object) bool { return r.kapp.IgnoreHelm || !helm.Alternatives(first, again) })
		if i < 0 {
			kept = append(kept, again)
			continue
		}
		first := kept[namesakes+i]
		places := fmt.Sprintf("(%s and %s)", first.Source, again.Source)
		line := fmt.Sprintf("Found resource '%s' multiple times %s", first, places)
		switch {
		case !reflect.DeepEqual(first.Object, again.Object):
			lines = append(lines, fmt.Sprintf("Found resource '%s' multiple times with different content %s", first, places))
		case first.Source.String() == again.Source.String():
		case lenient != nil:
			lenient(errors.New(line))
		default:
			lines = append(lines, line)
		}
	}
	d.objects = kept
	return manifest.ErrorList("Uniqueness errors", lines)
}

// scopeTable knows which kinds are namespaced once the input's CRDs are applied.
type scopeTable struct {
	kinds *cluster.Kinds
	crds  map[schema.GroupKind]*resources.Object
}

// place gives an object its namespace, or takes it away.
func (t scopeTable) place(o *resources.Object, mapping kapp.Options, fallback string) error {
	if problems := content.IsPathSegmentName(o.GetName()); len(problems) > 0 {
		return o.At("metadata.name").Errorf("its name %s", problems[0])
	}
	namespaced, err := t.namespaced(o)
	if err != nil {
		return o.At("kind").Errorf("%w", err)
	}
	namespace := ""
	if namespaced {
		if namespace, err = mapping.Namespace(o.GetNamespace(), fallback); err != nil {
			return o.Errorf("%w", err)
		}
	}
	o.SetNamespace(namespace)
	return nil
}

func (t scopeTable) namespaced(o *resources.Object) (bool, error) {
	gvk := o.GroupVersionKind()
	kind, served := t.kinds.Exact(gvk)
	if crd := t.crds[gvk.GroupKind()]; crd != nil {
		switch {
		case manifest.Unowned(crd) && served:
			return kind.Namespaced, nil
		case manifest.Versions(crd)[gvk.Version].Served || manifest.Unowned(crd):
			return manifest.String(crd.Object, "spec", "scope") != "Cluster", nil
		}
		return false, fmt.Errorf("its CRD (%s) does not serve version %s", crd.Source, gvk.Version)
	}
	if served {
		return kind.Namespaced, nil
	}
	hint := "check its spelling, or add its CRD to the input"
	if err := t.kinds.Failing[gvk.Group]; err != nil {
		hint = "its API group is not available: " + err.Error()
	} else if other, found := t.kinds.Closest(gvk); found {
		hint = "the cluster serves it as " + other.GroupVersion().String()
	}
	return false, fmt.Errorf("Expected to find kind '%s/%s/%s', but did not: %s", gvk.Group, gvk.Version, gvk.Kind, hint)
}
