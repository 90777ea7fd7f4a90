package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
	"github.com/deployer/deployer/pkg/resources"
)

// Patch is an entry of a kustomization's patches.
type Patch = types.Patch

// patchSet can be applied to objects from any source.
type patchSet struct {
	List []Patch
	// Namespace is that of the objects that name none.
	Namespace string
}

// apply returns the patched objects, and the secret values of encrypted patches. It changes none
// of the given objects. They are patched one by one, since hooks may share a name, which Kustomize forbids.
func (p patchSet) apply(ctx context.Context, objects []*resources.Object) ([]*resources.Object, []redact.Value, error) {
	var decrypter sops.Decrypter
	var patched []*resources.Object
	var dependents []redact.Value
	err := exclusively(ctx, func() (err error) {
		if patched, err = p.applyAll(ctx, objects, &decrypter); err == nil {
			dependents = p.dependents(ctx, &decrypter, objects, patched)
		}
		return err
	})
	if err != nil {
		return nil, nil, redact.New(decrypter.Values()).Error(withoutQuotedInput(err))
	}
	return patched, append(relocate(decrypter.Values(), patched), dependents...), nil
}

func (p patchSet) applyAll(ctx context.Context, objects []*resources.Object, decrypter *sops.Decrypter) ([]*resources.Object, error) {
	for i, patch := range p.List {
		edits, err := loadPatch(ctx, patch, decrypter)
		for j := 0; j < len(edits) && err == nil; j++ {
			objects, err = edits[j].applyToAll(objects, p.Namespace)
		}
		if err != nil {
			return nil, fmt.Errorf("patch %s: %w", cmp.Or(patch.Path, fmt.Sprint(i+1)), err)
		}
	}
	return objects, nil
}

// edit is one strategic merge patch, or the text of one JSON patch.
type edit struct {
	merge      *resource.Resource
	operations string
	// target is nil for a merge patch that names its object itself.
	target *types.Selector
}

func factory() *resource.Factory { return provider.NewDepProvider().GetResourceFactory() }

func loadPatch(ctx context.Context, patch Patch, decrypter *sops.Decrypter) ([]edit, error) {
	text, err := readPatch(patch)
	if err == nil {
		text, err = decrypter.Manifests(ctx, text)
	}
	if err == nil {
		err = aliases.Check(text)
	}
	if err != nil {
		return nil, err
	}
	var operations []map[string]any
	if yaml.Unmarshal(text, &operations) == nil && len(operations) > 0 {
		if patch.Target == nil {
			return nil, errors.New("a JSON patch needs a target")
		}
		text, err = yaml.YAMLToJSON(text)
		return []edit{{operations: string(text), target: patch.Target}}, err
	}
	merges, err := factory().SliceFromBytes(text)
	if err != nil {
		return nil, fmt.Errorf("it is neither a JSON patch nor a strategic merge patch: %w", err)
	} else if len(merges) > 1 && patch.Target != nil {
		return nil, errors.New("a patch with a target must be one document")
	}
	edits := make([]edit, len(merges))
	for i, merge := range merges {
		if patch.Options != nil && patch.Options.AllowNameChange {
			merge.AllowNameChange()
		}
		if patch.Options != nil && patch.Options.AllowKindChange {
			merge.AllowKindChange()
		}
		edits[i] = edit{merge: merge, target: patch.Target}
	}
	return edits, nil
}

func readPatch(patch Patch) ([]byte, error) {
	switch {
	case (patch.Path == "") == (patch.Patch == ""):
		return nil, errors.New("give either path or patch")
	case patch.Path == "":
		return []byte(patch.Patch), nil
	}
	return os.ReadFile(patch.Path)
}

func (e edit) applyToAll(objects []*resources.Object, namespace string) ([]*resources.Object, error) {
	var result []*resources.Object
	matched := false
	for _, o := range objects {
		selected, err := e.selects(o, cmp.Or(o.GetNamespace(), namespace))
		if matched = matched || selected; selected {
			o, err = e.apply(o)
		}
		if err != nil {
			return nil, err
		} else if o != nil {
			result = append(result, o)
		}
	}
	// As in Kustomize, only a target may match nothing.
	if !matched && e.target == nil {
		return nil, fmt.Errorf("there is no %s %q (%s) to patch", e.merge.GetKind(), e.merge.GetName(), e.merge.GetApiVersion())
	}
	return result, nil
}

func (e edit) selects(o *resources.Object, namespace string) (bool, error) {
	if e.target == nil {
		gvk := o.GroupVersionKind()
		return e.merge.GetGvk().Equals(resid.NewGvk(gvk.Group, gvk.Version, gvk.Kind)) && e.merge.GetName() == o.GetName() &&
			cmp.Or(e.merge.GetNamespace(), namespace) == namespace, nil
	}
	// A target looks at nothing else, and a large object is slow to convert.
	head := resources.New(map[string]any{"apiVersion": o.GetAPIVersion(), "kind": o.GetKind()})
	head.SetName(cmp.Or(o.GetName(), o.GetGenerateName(), "unnamed"))
	head.SetNamespace(namespace)
	head.SetLabels(o.GetLabels())
	head.SetAnnotations(o.GetAnnotations())
	r, err := factory().FromMap(head.Object)
	if err != nil {
		return false, err
	}
	selected, err := resmap.NewFactory(factory()).FromResource(r).Select(*e.target)
	return len(selected) > 0, err
}

// apply returns nil for an object that the patch deletes.
func (e edit) apply(o *resources.Object) (*resources.Object, error) {
	r, err := factory().FromMap(o.Object)
	if err != nil {
		return nil, o.Errorf("%w", err)
	}
	if e.merge == nil {
		err = r.ApplyFilter(patchjson6902.Filter{Patch: e.operations})
	} else {
		err = resmap.NewFactory(factory()).FromResource(r).ApplySmPatch(resource.MakeIdSet([]*resource.Resource{r}), e.merge)
	}
	switch {
	case err != nil:
		return nil, o.Errorf("%w", err)
	case r.IsNilOrEmpty():
		return nil, nil
	}
	r.RemoveBuildAnnotations()
	patched, err := toObject(r, o.Source)
	if err == nil && patched.GetName() == "" {
		// Kustomize leaves a null for the name of an object that has a generateName.
		patched.SetName("")
	}
	return patched, err
}
