package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// conclude reports an apply: the charts' notes, the metadata file, and either the summary or the command's error.
func (s *session) conclude(ctx context.Context, plan *appset.Plan, c *change, outcomes []ui.Outcome, err error, took time.Duration) error {
	for _, o := range outcomes {
		if o.Started && o.Err == nil {
			s.showNotes(o.App)
		}
	}
	one := plan.Alone()
	if one == nil && err != nil {
		return failure{err, func() { s.ui.ExplainProject(outcomes, s.goOn(plan)) }}
	} else if one == nil {
		if plan.Run != "" {
			s.ui.ChangedApps(outcomes)
		}
		s.summary = append(s.summary, summarizeProject(plan, took))
		return nil
	}
	metadataErr := s.writeMetadata(ctx, c.apply.metadataPath)
	if outcomes[0].Err = err; err != nil {
		return failure{err, func() { s.ui.Explain(&outcomes[0]) }}
	}
	s.summary = append(s.summary, c.summarize(one, outcomes[0].Revision, took))
	return metadataErr
}

func (s *session) showNotes(a *appset.AppPlan) {
	title := "Notes"
	if a.Context != "" {
		title += fmt.Sprintf(" of %s on %s", a.App.Name, a.Context)
	}
	if notes := strings.TrimSpace(a.Notes()); notes != "" && s.format == "" && ui.HasChanges(a.Plan) {
		s.ui.Line(title + ":\n" + notes)
	}
}

func (s *session) writeMetadata(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	r, err := s.findRecord(ctx)
	if err != nil {
		return fmt.Errorf("--app-metadata-file-output: %w", err)
	}
	return os.WriteFile(path, []byte(manifest.String(r.ConfigMap.Object, "data", "spec")), 0o644)
}

func (c *change) summarize(plan *app.Plan, revision int, took time.Duration) string {
	if c.tests {
		return summarizeTests(plan)
	}
	writes := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *clusterapply.Step) bool { return step.Op == diff.Noop })
	text := "no changes to " + plan.App.Name
	if len(writes) > 0 {
		text = fmt.Sprintf("%s to %s in %s", ui.Count(len(writes), "change"), plan.App.Name, took.Round(time.Millisecond))
	}
	if c.deletes && !plan.Partial {
		text += ", and the app is removed"
	}
	if revision > 0 {
		text += fmt.Sprintf(" (revision %d)", revision)
	}
	return text
}

func (s *session) goOn(plan *appset.Plan) string {
	if plan.Run == "" || len(plan.TakesBack) > 0 {
		return s.howToResume(plan)
	}
	sameVars := ""
	if plan.Instance != "" || len(s.project.vars) > 0 {
		sameVars = " with the same --var"
	}
	return fmt.Sprintf("This was run %s; 'rollback -e %s'%s takes it back.\n%s", plan.Run, shell.Quote(plan.Environment), sameVars, s.howToResume(plan))
}

func (s *session) howToResume(plan *appset.Plan) string {
	if s.flags.Changed("plan") {
		return fmt.Sprintf("To go on, fix the cause and save a new plan with '%s diff -e %s --out FILE'; it holds only what is left.", s.command, shell.Quote(plan.Environment))
	}
	return "To go on, fix the cause and run the same command again; it does only what is left."
}

func summarizeProject(plan *appset.Plan, took time.Duration) string {
	apps := map[string]sets.Set[app.Ref]{"deployed": {}, "deleted": {}, "orphaned": {}, "unchanged": {}}
	contexts := sets.New[string]()
	for _, a := range plan.Apps {
		switch contexts.Insert(a.Context); {
		case a.Orphans():
			apps["orphaned"].Insert(a.App)
		case a.Removes:
			apps["deleted"].Insert(a.App)
		case len(a.Steps) > 0 || a.Renames():
			apps["deployed"].Insert(a.App)
		default:
			apps["unchanged"].Insert(a.App)
		}
	}
	apps["unchanged"] = apps["unchanged"].Difference(apps["deployed"])
	var parts []string
	for _, what := range []string{"deployed", "deleted", "orphaned", "unchanged"} {
		if len(apps[what]) > 0 {
			parts = append(parts, ui.Count(len(apps[what]), "app")+" "+what)
		}
	}
	if len(parts) == 0 && plan.TakesBack != nil {
		return "nothing to take back in " + plan.Environment
	} else if len(parts) == 0 {
		return "no apps in " + plan.Environment
	}
	text := fmt.Sprintf("%s on %s of %s, in %s", strings.Join(parts, ", "), ui.Count(len(contexts), "cluster"), plan.Environment, took.Round(time.Millisecond))
	if plan.Run != "" {
		text += " (run " + plan.Run + ")"
	}
	return text
}
