package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
)

// stillApproved reports whether the answer to a prompt also holds for a plan that was made again.
// kapp never asks twice, so a script that answers its prompt has no second answer.
func (s *session) stillApproved(ctx context.Context, approved, again *app.Plan) (bool, error) {
	if !s.asksOnce || s.yes {
		return false, nil
	}
	holds, conflict := kapp.Recheck(approved.Steps, again.Steps)
	if conflict == nil {
		return holds, nil
	}
	lines, err := ui.ChangedLines(conflict.Now)
	if err != nil {
		return false, err
	}
	return false, conflict.Report(ctx, s.client, lines)
}

// requireSubcommands makes it an error, as in kapp, to run a parent command without a subcommand.
func requireSubcommands(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if choices := lists.Map(cmd.Commands(), (*cobra.Command).Name); len(choices) > 0 {
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error {
				return fmt.Errorf("Use one of available subcommands: %s", strings.Join(choices, ", "))
			}
		}
	}
}

// tellHiddenPods checks in the background in which of the plan's namespaces the user may not list pods. The function
// that it returns prints kapp's notice about those namespaces.
func (s *session) tellHiddenPods(ctx context.Context, plan *app.Plan, f *applyFlags) func() {
	if !s.tellsHiddenPods || !f.logs || len(plan.Steps) == 0 {
		return func() {}
	}
	namespaces := sets.New(s.namespace)
	for _, step := range plan.Steps {
		namespaces.Insert(step.Object().GetNamespace())
	}
	answer := make(chan []string, 1)
	go func() { answer <- preflight.HiddenPods(ctx, s.client, sets.List(namespaces.Delete(""))) }()
	return func() {
		if hidden := <-answer; len(hidden) > 0 {
			s.ui.Notice(fmt.Sprintf(`Pod watching error: pods is forbidden: User cannot list resource "pods" in API group "" in the namespace(s) "%s"`,
				strings.Join(hidden, `", "`)))
		}
	}
}
