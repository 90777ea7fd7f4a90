package chartstate

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

// ParseFiles reads what templates printed, by template. folder is the chart's, or empty.
func ParseFiles(ctx context.Context, files map[string]string, folder string) ([]*resources.Object, error) {
	names := slices.Sorted(maps.Keys(files))
	parsed := make([][]*resources.Object, len(names))
	err := cluster.Each(names, func(i int, name string) (err error) {
		parsed[i], err = Parse(ctx, DisplayName(name, folder)+" (rendered)", files[name])
		return err
	})
	return slices.Concat(parsed...), err
}

// strictSeparators rewrites a text for a YAML parser. Helm takes any line that starts with three
// dashes for a separator, and drops the blanks that follow it or start the text.
func strictSeparators(text string) string {
	var out strings.Builder
	out.Grow(len(text))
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
	return out.String()[1:]
}

// Parse reads text as leniently as Helm: published charts repeat keys.
func Parse(ctx context.Context, name, text string) ([]*resources.Object, error) {
	return resources.ParseLenient(ctx, name, strictSeparators(text))
}

// DisplayName turns Helm's name of a chart's file into its path, where the chart has one.
func DisplayName(name, folder string) string {
	if _, inChart, found := strings.Cut(name, "/"); found && folder != "" {
		return filepath.Join(folder, inChart)
	}
	return name
}
