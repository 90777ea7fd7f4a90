package ui

import (
	"errors"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Outcome is how an apply ended.
type Outcome struct {
	app.Result
	Err error
	// Findings say why objects did not become ready.
	Findings []inspect.Finding
	// GoBack is the command that undoes a failed deploy, if there is one.
	GoBack string
}

// listLimit is how many objects a list in an explanation names.
const listLimit = 10

// Explain follows an error with its causes, what was and was not applied, and the command to roll back.
func (u *UI) Explain(outcome *Outcome) {
	if len(outcome.Findings) > 0 {
		u.complain(span{bold, "Why:\n"}, plain(indent(firstFew(lists.Map(outcome.Findings, findingText), 2*listLimit), "  ")))
	}
	if failure, ok := errors.AsType[*clusterapply.Failure](outcome.Err); ok {
		u.listSteps("Applied", failure.Done)
		u.listSteps("Failed", failedSteps(failure))
		u.listSteps("Started, but not finished", failure.Unfinished)
		u.listSteps("Not applied", failure.NotStarted)
	}
	if outcome.RolledBack {
		u.complain(plain(fmt.Sprintf("Rolled back to revision %d.", outcome.Previous)))
	} else if outcome.GoBack != "" {
		u.complain(span{bold, "To go back:\n"}, plain("  "+outcome.GoBack))
	}
}

func findingText(f inspect.Finding) string {
	text := oneLine(f.Object + ": " + f.Reason)
	if f.Message != "" {
		text += "\n" + indent(oneLine(f.Message), "  ")
	}
	if len(f.LogLines) > 0 {
		text += "\n" + indent(strings.Join(f.LogLines, "\n"), "  | ")
	}
	return text
}

func (u *UI) listSteps(title string, steps []*clusterapply.Step) {
	if len(steps) > 0 {
		u.complain(span{bold, fmt.Sprintf("%s (%d):\n", title, len(steps))}, plain(indent(firstFew(lists.Map(steps, writeText), listLimit), "  ")))
	}
}

func firstFew(lines []string, limit int) string {
	if len(lines) > limit {
		lines = append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
	}
	return strings.Join(lines, "\n")
}

func failedSteps(failure *clusterapply.Failure) []*clusterapply.Step {
	return lists.Map(failure.Failed, func(failed clusterapply.StepError) *clusterapply.Step { return failed.Step })
}

// stepResults returns a function that says how a step ended. It matches steps by object key, since the apply may have
// made the plan again after taking the lock.
func (o *Outcome) stepResults() func(*clusterapply.Step) string {
	// A hook has several steps, each in a stage of its own.
	type id struct {
		resources.Key
		hookStage int
	}
	idOf := func(step *clusterapply.Step) id {
		if step.Hook {
			return id{step.Object().Key(), step.Stage}
		}
		return id{Key: step.Object().Key()}
	}
	known := map[id]string{}
	if failure, ok := errors.AsType[*clusterapply.Failure](o.Err); ok {
		for result, steps := range map[string][]*clusterapply.Step{
			"done": failure.Done, "failed": failedSteps(failure), "unfinished": failure.Unfinished, "not-started": failure.NotStarted,
		} {
			for _, step := range steps {
				known[idOf(step)] = result
			}
		}
	}
	return func(step *clusterapply.Step) string {
		if o.Err == nil {
			return "done"
		}
		return known[idOf(step)]
	}
}
