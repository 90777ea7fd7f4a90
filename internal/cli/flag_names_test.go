package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/project"
	"github.com/deployer/deployer/pkg/source/chart"
	"github.com/deployer/deployer/pkg/source/kustomize"
)

var flagInText = regexp.MustCompile(`(?:^|[\s('"])(--[a-z][a-z-]*|-[a-zA-Z]\b)`)

// flagsIn returns the flags of any of deployer's commands that a text names.
func flagsIn(text string, command *cobra.Command) (named []string) {
	for _, match := range flagInText.FindAllStringSubmatch(text, -1) {
		for _, flags := range []*pflag.FlagSet{command.Flags(), command.PersistentFlags()} {
			if name := match[1]; flags.Lookup(strings.TrimPrefix(name, "--")) != nil || len(name) == 2 && flags.ShorthandLookup(name[1:]) != nil {
				named = append(named, name)
			}
		}
		for _, child := range command.Commands() {
			named = append(named, flagsIn(match[1], child)...)
		}
	}
	return slices.Compact(named)
}

// eachLiteral visits the string literals of a file, struct tags aside.
func eachLiteral(t *testing.T, path string, visit func(text string)) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	ast.Inspect(file, func(node ast.Node) bool {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value)
			visit(text)
		}
		_, isField := node.(*ast.Field)
		return !isField
	})
}

func TestTheLibraryNamesNoFlag(t *testing.T) {
	commands, files := Commands(), 0
	onlyForCommands := []string{"internal/cli", "internal/ui", "internal/scaffold", "internal/encrypt", "internal/testcluster"}
	for _, root := range []string{"pkg", "internal"} {
		require.NoError(t, fs.WalkDir(os.DirFS("../.."), root, func(path string, _ fs.DirEntry, err error) error {
			if slices.Contains(onlyForCommands, path) {
				return fs.SkipDir
			}
			if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			files++
			runsPrograms := false
			eachLiteral(t, filepath.Join("../..", path), func(text string) {
				runsPrograms = runsPrograms || text == "os/exec"
				// The arguments of git and sops, and advice to run kubectl or Helm, have those programs' flags.
				if !strings.Contains(text, "kubectl ") && !strings.Contains(text, "helm get ") && (!runsPrograms || strings.Contains(text, " ")) {
					assert.Empty(t, flagsIn(text, commands), "%s: name it with package option: %q", path, text)
				}
			})
			return nil
		}))
	}
	assert.Greater(t, files, 100)
	assert.Equal(t, []string{"--adopt", "-f"}, flagsIn("pass --adopt or -f, not --no-such-flag", commands))
}

func TestEveryOptionIsInTheAPIAndHasAFlag(t *testing.T) {
	types := map[string]any{
		"PlanOptions": app.PlanOptions{}, "ApplyOptions": app.ApplyOptions{}, "Input": app.Input{}, "App": (*app.App)(nil),
		"chart.Source": (*chart.Source)(nil), "chart.Values": chart.Values{}, "kustomize.Source": (*kustomize.Source)(nil), "project.Options": project.Options{},
	}
	parts, commands, count := regexp.MustCompile(`^((?:[a-z]+\.)?\w+)([.\w]*)`), Commands(), 0
	eachLiteral(t, "../../pkg/option/option.go", func(name string) {
		if name == "cmp" {
			return
		}
		count++
		assert.Len(t, flagsIn(option.Name(name).String(), commands), 1, "%s has no flag", name)
		match := parts.FindStringSubmatch(name)
		at := reflect.TypeOf(types[match[1]])
		require.NotNil(t, at, name)
		for _, member := range strings.Split(match[2], ".")[1:] {
			if _, isMethod := at.MethodByName(member); isMethod {
				return
			}
			if at.Kind() == reflect.Pointer {
				at = at.Elem()
			}
			field, found := at.FieldByName(member)
			require.True(t, found, "%s is not in the API", name)
			at = field.Type
		}
	})
	assert.Len(t, flagNames, count)
}
