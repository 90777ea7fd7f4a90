package chartstate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// ParseFiles reads what templates printed, by template. folder is the chart's, or empty.
func ParseFiles(ctx context.Context, files map[string]string, folder string) ([]*resources.Object, error) {
	templates := slices.Sorted(maps.Keys(files))
	parsed := make([][]*resources.Object, len(templates))
	err := cluster.Each(templates, func(i int, name string) (err error) {
		parsed[i], err = Parse(ctx, DisplayName(name, folder)+" (rendered)", files[name])
		return err
	})
	return slices.Concat(parsed...), err
}

// strictSeparators rewrites a text for a YAML parser. Helm takes any line that starts with three
// dashes for a separator, and drops the blanks that follow it or start the text.
func strictSeparators(text string) []byte {
	var out bytes.Buffer
	out.Grow(len(text) + len("\n\n"))
	separator := ""
	for document := range strings.SplitSeq("\n"+text, "\n---") {
		content := strings.TrimLeft(document, " \t\r\n\f")
		// The line feeds stay, so that errors name the right line.
		lines := strings.Count(document[:len(document)-len(content)], "\n")
		if separator != "" && content != "" {
			lines = max(lines, 1)
		}
		out.WriteString(separator + strings.Repeat("\n", lines))
		out.WriteString(content)
		separator = "\n---"
	}
	out.WriteString("\n")
	return out.Bytes()[1:]
}

// Parse reads what templates printed as Helm does, and so leniently: published charts repeat keys.
func Parse(ctx context.Context, name, text string) ([]*resources.Object, error) {
	objects, err := resources.ParseLenient(ctx, name, strictSeparators(text))
	for _, o := range objects {
		if list := o.Source.List(); list != nil {
			annotateAsList(o, list)
		}
	}
	// Helm drops a hook that names no event, and charts turn objects off in that way.
	return slices.DeleteFunc(objects, func(o *resources.Object) bool {
		return manifest.HasAnnotation(o, names.HelmHook) && strings.TrimSpace(manifest.Annotation(o, names.HelmHook)) == ""
	}), err
}

// annotateAsList gives an item the hook annotations of its list in place of its own, since Helm reads only a document's.
// An item is kept if either has the policy for that.
func annotateAsList(item, list *resources.Object) {
	own := manifest.Map(item.Object, "metadata", "annotations")
	maps.DeleteFunc(own, func(key string, _ any) bool { return strings.HasPrefix(key, names.HelmHook) })
	for key, value := range manifest.Map(list.Object, "metadata", "annotations") {
		if value == nil {
			value = ""
		}
		if strings.HasPrefix(key, names.HelmHook) || key == names.HelmResourcePolicy && own[key] == nil {
			manifest.SetAnnotation(item, key, fmt.Sprint(value))
		}
	}
}

// DisplayName turns Helm's name of a chart's file into its path, where the chart has one.
func DisplayName(name, folder string) string {
	if _, inChart, found := strings.Cut(name, "/"); found && folder != "" {
		return filepath.Join(folder, inChart)
	}
	return name
}
