package ui

import (
	"errors"
	"fmt"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Outcome is how the apply of one app ended.
type Outcome struct {
	appset.Outcome
	// Findings say why objects did not become ready.
	Findings []inspect.Finding
	// GoBack is the command that undoes a failed deploy, if there is one.
	GoBack string
}

// listLimit is how many objects a list in an explanation names.
const listLimit = 10

// Explain follows an error with its causes, what was and was not applied, and the command to roll back.
func (u *UI) Explain(outcome *Outcome) {
	u.Why(outcome.Findings)
	if failure, ok := errors.AsType[*clusterapply.Failure](outcome.Err); ok {
		u.listSteps("Applied", failure.Done)
		u.listSteps("Failed", failedSteps(failure))
		u.listSteps("Started, but not finished", failure.Unfinished)
		u.listSteps("Not applied", failure.NotStarted)
	}
	if outcome.RolledBack {
		u.complain(plain(fmt.Sprintf("Rolled back to revision %d.", outcome.Previous)))
	} else if outcome.GoBack != "" {
		u.complainOf("To go back", outcome.GoBack)
	}
}

// Why follows an error with the reasons why objects are not ready.
func (u *UI) Why(findings []inspect.Finding) {
	u.complainOf("Why", firstFew(lists.Map(findings, findingText), 2*listLimit)...)
}

// complainOf prints a titled list after an error, or nothing if the list is empty.
func (u *UI) complainOf(title string, items ...string) {
	if len(items) > 0 {
		u.complain(span{bold, title + ":\n"}, plain(indent("  ", items...)))
	}
}

func findingText(f inspect.Finding) string {
	text := oneLine(f.Object + ": " + f.Reason)
	if f.Message != "" {
		text += "\n" + indent("  ", oneLine(f.Message))
	}
	if len(f.LogLines) > 0 {
		text += "\n" + indent("  | ", f.LogLines...)
	}
	return text
}

func (u *UI) listSteps(title string, steps []*clusterapply.Step) {
	u.complainOf(fmt.Sprintf("%s (%d)", title, len(steps)), firstFew(lists.Map(steps, writeText), listLimit)...)
}

func failedSteps(failure *clusterapply.Failure) []*clusterapply.Step {
	return lists.Map(failure.Failed, func(failed clusterapply.StepError) *clusterapply.Step { return failed.Step })
}

// stepResults says how each step ended. It matches steps by object key, since the apply may have made the plan again
// after taking the lock.
func (o *Outcome) stepResults(steps []*clusterapply.Step) []string {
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
	return lists.Map(steps, func(step *clusterapply.Step) string {
		if o.Err == nil {
			return "done"
		}
		return known[idOf(step)]
	})
}
