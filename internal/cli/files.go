package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

var errNoFiles = errors.New("Expected at least one --file (-f) with a file, a folder, a URL or - for stdin")

func addFileFlags(flags *pflag.FlagSet, paths *[]string) (sorted *bool) {
	pathsFlag(flags, paths, "file", "f", "Read manifests from this file, folder or URL, or from stdin for - (repeatable)")
	return flags.Bool("sort", true, "Sort objects by namespace, name and kind; matters only to tools inspect")
}

// pathsFlag splits on commas as kapp does, unless the whole text is a file or a URL.
func pathsFlag(flags *pflag.FlagSet, paths *[]string, name, shorthand, usage string) {
	flags.VarP(&setter{kind: "path", set: func(text string) error {
		*paths = append(*paths, splitPaths(text)...)
		return nil
	}}, name, shorthand, usage)
}

func splitPaths(text string) []string {
	if _, err := os.Stat(text); err == nil || strings.Count(text, "://") == 1 && strings.HasPrefix(text, "http") {
		return []string{text}
	}
	return strings.Split(text, ",")
}

func addOldFilesFlag(cmd *cobra.Command, paths *[]string) {
	pathsFlag(cmd.Flags(), paths, "file2", "", "Read the old side from this file, folder or URL; -f is the new side (repeatable)")
}

// loadFiles reads manifests for the commands that use no cluster.
func (s *session) loadFiles(ctx context.Context, paths []string) ([]*resources.Object, error) {
	files := source.Files{Paths: paths, Stdin: s.stdin}
	if s.plan.Lenient {
		files.Tolerate = s.warn
	}
	read, err := files.Render(ctx, source.Target{})
	s.secrets.decrypted = append(s.secrets.decrypted, read.Secrets...)
	return read.Objects, err
}

func (s *session) compareFiles(ctx context.Context, oldPaths, newPaths []string, f *planFlags, view *viewFlags) (*appset.Plan, error) {
	if slices.Contains(oldPaths, "-") && slices.Contains(newPaths, "-") {
		return nil, errors.New("-f and --file2 cannot both read stdin")
	}
	filters, err := f.kapp.Filters(time.Now())
	if err != nil {
		return nil, err
	}
	before, beforeErr := s.loadFiles(ctx, oldPaths)
	after, afterErr := s.loadFiles(ctx, newPaths)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	// Filter after comparing, so that a filter cannot drop a Config and with it the diffMaskRules.
	changes, err := app.CompareFiles(before, after, true)
	if err != nil {
		return nil, err
	}
	if !view.showSecrets {
		masker, err := s.fileMasker(slices.Concat(before, after))
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			masker.Change(change)
		}
	}
	passes := func(o *resources.Object) bool { return o != nil && filters.Object(o) }
	return comparison(slices.DeleteFunc(changes, func(c *diff.Change) bool { return !passes(c.Desired) && !passes(c.Live) || !filters.Change(c) })), nil
}

// comparison wraps changes in a plan that is only printed, never applied.
func comparison(changes []*diff.Change) *appset.Plan {
	return appset.Of(nil, &app.Plan{Steps: lists.Map(changes, func(c *diff.Change) *clusterapply.Step { return &clusterapply.Step{Change: c} })})
}
