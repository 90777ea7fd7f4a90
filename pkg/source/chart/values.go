package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/deployer/deployer/internal/abandon"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
	"github.com/deployer/deployer/pkg/source/chart/internal/valuecheck"
)

// Values are a user's values, in the order in which they override each other.
type Values struct {
	// Files are paths, URLs, or "-" for Stdin.
	Files []string
	Stdin io.Reader
	// Layers follow the files. They are for deployer's own packages.
	Layers values.Layers
	// Inline may hold whatever encoding/json can write.
	Inline   map[string]any
	Settings []Setting
	// The rest have the syntax of Helm's flags.
	SetJSON, Set, SetString, SetFile, SetLiteral []string
}

// Inputs returns the names of all that is read: Files, and the files in SetFile.
func (v Values) Inputs() []string {
	inputs := slices.Clone(v.Files)
	for _, layer := range v.Layers.List {
		if layer.File != "" {
			inputs = append(inputs, layer.File)
		}
	}
	for _, text := range v.SetFile {
		// A mistake is reported when the values are merged.
		_ = strvals.ParseIntoFile(text, map[string]any{}, func(name []rune) (any, error) {
			inputs = append(inputs, string(name))
			return "", nil
		})
	}
	return inputs
}

func (v Values) merge(ctx context.Context, f fetch.Client) (render.Values, []part, error) {
	layers, err := v.mergeLayers(ctx, f)
	merged := render.Values{Given: values.Reveal(layers.tree, values.Plain).(map[string]any)}
	if merged.Decrypted, merged.Others = values.Secrets(layers.tree); err == nil {
		merged, err = v.override(ctx, f, merged)
	}
	return merged, layers.parts, err
}

// override lays all that is not a file over the files' values.
func (v Values) override(ctx context.Context, f fetch.Client, files render.Values) (merged render.Values, _ error) {
	var decrypter sops.Decrypter
	merged = files
	defer func() { merged.Decrypted = append(decrypter.Values(), merged.Decrypted...) }()
	inline, err := asJSON(v.Inline)
	if err != nil {
		return merged, fmt.Errorf("the inline values: %w", err)
	}
	merged.Given = loader.MergeMaps(merged.Given, inline)

	for _, setting := range v.Settings {
		if err := setting.into(merged.Given); err != nil {
			return merged, fmt.Errorf("set %s: %w", setting.Path, err)
		}
	}

	setFile := func(text string, values map[string]any) error {
		return strvals.ParseIntoFile(text, values, func(name []rune) (any, error) {
			file, err := v.read(ctx, f, string(name))
			content := file
			if err == nil {
				content, err = decrypter.File(ctx, file)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", fetch.WithoutCredentials(string(name)), err)
			}
			if !bytes.Equal(content, file) {
				// The templates get the file as one value. Its lines need not all be secret, so objects are not searched for them.
				merged.Decrypted = append(merged.Decrypted, redact.Value{Text: string(content), Traced: true})
			}
			return string(content), nil
		})
	}
	for _, flag := range []struct {
		name  option.Name
		texts []string
		set   func(string, map[string]any) error
	}{
		{option.SetJSON, v.SetJSON, setJSON},
		{option.Set, v.Set, strvals.ParseInto},
		{option.SetString, v.SetString, strvals.ParseIntoString},
		{option.SetFile, v.SetFile, setFile},
		{option.SetLiteral, v.SetLiteral, strvals.ParseLiteralInto},
	} {
		for _, text := range flag.texts {
			if err := flag.set(text, merged.Given); err != nil {
				return merged, valuecheck.ExplainSet(flag.name, text, err)
			}
		}
	}
	return merged, nil
}

// setJSON takes key=JSON, or a whole JSON object.
func setJSON(text string, values map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return strvals.ParseJSON(text, values)
	}
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return err
	}
	maps.Copy(values, loader.MergeMaps(values, object))
	return nil
}

func (v Values) read(ctx context.Context, f fetch.Client, name string) ([]byte, error) {
	if name == "-" && v.Stdin != nil {
		return abandon.Run(ctx, func() ([]byte, error) { return fetch.ReadAll(v.Stdin) })
	}
	return f.File(ctx, name)
}

// WithDefaults returns values over a chart's defaults. A null removes a default.
func WithDefaults(values, defaults map[string]any) map[string]any {
	merged, _ := util.CoalesceValues(&helmchart.Chart{Metadata: &helmchart.Metadata{}, Values: defaults}, values) // only a subchart can fail
	return merged
}
