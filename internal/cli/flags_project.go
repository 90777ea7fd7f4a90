package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/project"
)

const defaultProjectFile = "deployer.yaml"

// projectFlags choose a project, one of its environments, and optionally some of its apps and contexts.
type projectFlags struct {
	environment, path string
	// named means that -e or --project was given.
	named bool
	// apps and contexts hold every value that -a and --context were given.
	apps, contexts         []string
	skipApps, labels, vars []string
	includeNeeds           bool
	// clusters has a session for each context that is in use.
	clusters map[string]*session
}

// usesProject reports whether any project flag was given. An empty -e, as from an unset shell variable, counts too, so
// that it fails instead of acting on the current context.
func (s *session) usesProject() bool {
	return s.project.named || s.project.skipApps != nil || s.project.includeNeeds || s.project.labels != nil || s.project.vars != nil
}

func (f *projectFlags) file() string { return cmp.Or(f.path, defaultProjectFile) }

func (s *session) addProjectFlags(cmd *cobra.Command) {
	cmd.Flags().VarP(&single{value: &s.project.environment, given: &s.project.named}, "env", "e", "Work on this `environment` of the project; -a and --context narrow it")
	complete(cmd, "env", s.completeFromProject(func(names project.Names) []string { return names.Environments }, nil))
	s.addProjectFileFlags(cmd)
}

func (s *session) addProjectFileFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&single{value: &s.project.path, given: &s.project.named}, "project", "The project's `file` (default "+defaultProjectFile+")")
	cmd.Flags().StringArrayVar(&s.project.vars, "var", nil, "Set a variable of the project, as `NAME=VALUE` (repeatable)")
	complete(cmd, "var", func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		names, directive := s.completeFromProject(func(names project.Names) []string { return names.Vars }, nil)(cmd, args, typed)
		return lists.Map(names, func(name string) string { return name + "=" }), directive | cobra.ShellCompDirectiveNoSpace
	})
	complete(cmd, "project", cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt))
}

// addSkipAppFlag is for a command that works on many apps of a project, and so loads the project itself.
func (s *session) addSkipAppFlag(cmd *cobra.Command) {
	cmd.Annotations = labels.Merge(cmd.Annotations, labels.Set{wholeProject: "true"})
	cmd.Flags().StringSliceVar(&s.project.skipApps, "skip-app", nil, "With -e, leave the apps of these `names` alone")
	cmd.Flags().StringArrayVarP(&s.project.labels, "selector", "l", nil, "With -e, only the apps with this label, as `KEY=VALUE` or KEY!=VALUE; a comma means and, a repeat or")
	complete(cmd, "selector", s.completeFromProject(func(names project.Names) []string { return names.Labels }, nil))
	complete(cmd, "skip-app", s.completeFromProject(func(names project.Names) []string { return names.Apps }, nil))
}

// addSelectionFlags adds --include-needs to --skip-app.
func (s *session) addSelectionFlags(cmd *cobra.Command) {
	s.addSkipAppFlag(cmd)
	cmd.Flags().BoolVar(&s.project.includeNeeds, "include-needs", false, "With -e, add the apps that those of -a or -l need")
}

// completeFromProject completes a flag from the project file. Without -e it calls otherwise instead, unless that is nil.
func (s *session) completeFromProject(pick func(project.Names) []string, otherwise cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if s.project.environment == "" && otherwise != nil {
			return otherwise(cmd, args, typed)
		}
		names, _ := project.ReadNames(s.project.file(), s.project.environment)
		return pick(names), cobra.ShellCompDirectiveNoFileComp
	}
}

// projectDecides are the flags that a project refuses: its file already sets them, or they would send all its contexts
// to the same cluster or file.
var projectDecides = strings.Fields(`file file2 kustomize chart repo version values set set-string set-file set-json set-literal
	reuse-values reset-then-reuse-values skip-crds skip-schema-validation plain-http namespace all-namespaces app-namespace into-ns map-ns prev-app server cluster app-metadata-file-output
	devel ca-file cert-file key-file pass-credentials verify keyring release-name`)

func (s *session) refuseFlags(names []string, reason string) error {
	for _, name := range names {
		if s.flags.Changed(name) {
			return fmt.Errorf("--%s cannot be used with %s", name, reason)
		}
	}
	return nil
}
