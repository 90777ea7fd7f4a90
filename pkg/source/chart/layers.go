package chart

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
)

// layered is the files, and a project's other values, merged. The leaves of its tree say whether they are secret.
type layered struct {
	tree map[string]any
	// parts are what each layer has given.
	parts []part
}

type part struct {
	tree   map[string]any
	origin func(values.Path) values.Origin
}

func (v Values) mergeLayers(ctx context.Context, f fetch.Client) (layered, error) {
	var files []values.Layer
	for i, name := range v.Files {
		if name != "-" || slices.Index(v.Files, name) == i { // standard input has its content only once
			files = append(files, values.Layer{File: name})
		}
	}
	if v.Layers.Loader == nil {
		v.Layers.Loader = &values.Loader{}
	}
	all, layers := layered{tree: map[string]any{}}, slices.Concat(files, v.Layers.List)
	// Decrypting a file may wait for a key service, so all go side by side.
	if err := cluster.Each(layers, func(i int, layer values.Layer) (err error) {
		layers[i].Value, layers[i].Origin, err = v.evaluate(ctx, f, layer)
		return err
	}); err != nil {
		return all, cluster.First(err)
	}
	for _, layer := range layers {
		value, origin := layer.Value, layer.Origin
		own, _ := value.(map[string]any)
		if layer.Path == "" {
			all.tree = values.Merge(all.tree, own)
		} else {
			own = map[string]any{}
			if err := cmp.Or(setAt(layer.Path, value, own), setAt(layer.Path, value, all.tree)); err != nil {
				return all, fmt.Errorf("%s: set %s: %w", origin(nil), layer.Path, err)
			}
		}
		all.parts = append(all.parts, part{own, origin})
	}
	return all, nil
}

// evaluate returns a layer's value, with its references resolved.
func (v Values) evaluate(ctx context.Context, f fetch.Client, layer values.Layer) (any, func(values.Path) values.Origin, error) {
	if layer.File != "" {
		document, err := v.load(ctx, f, layer)
		if err != nil {
			return nil, nil, err
		}
		layer.Value, layer.Origin = document.Tree, document.Origins()
	}
	resolved, err := v.Layers.Loader.Resolve(ctx, layer.Value, layer.Dir, layer.Origin)
	return resolved, layer.Origin, values.Hide(err, values.SecretLeaves(layer.Value))
}

func (v Values) load(ctx context.Context, f fetch.Client, layer values.Layer) (*values.Document, error) {
	file := values.File{Name: fetch.WithoutCredentials(layer.File), Dir: layer.Dir, Scope: v.Layers.Scope, Parse: parseValues}
	// Either would let whoever serves the file read those of this machine.
	remote := fetch.IsURL(layer.File)
	if remote && file.Scope != nil && values.IsTemplate(file.Name) {
		return nil, fmt.Errorf("%s: a template must be a local file", file.Name)
	}
	var err error
	if file.Content, err = v.read(ctx, f, layer.File); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	document, err := v.Layers.Loader.Load(ctx, file)
	if err == nil && remote && values.HasReferences(document.Tree) {
		return nil, fmt.Errorf("%s: a file with ref+ references must be a local one", file.Name)
	}
	return document, err
}

func parseValues(text []byte) (map[string]any, error) {
	parsed, err := loader.LoadValues(bytes.NewReader(text))
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return nil, errors.New("a values file must hold a map of keys")
	} else if err != nil {
		_, problem, _ := strings.Cut(err.Error(), "yaml: ")
		return nil, values.ExplainYAML(cmp.Or(problem, err.Error()))
	}
	return parsed, nil
}
