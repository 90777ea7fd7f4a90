package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// marks are the words by which a table tells an unusual change from a plain one.
func marks(step *clusterapply.Step) []string {
	var words []string
	mark := func(word string, applies bool) {
		if applies {
			words = append(words, word)
		}
	}
	mark("conflict", slices.ContainsFunc(step.Conflicts, func(c diff.Conflict) bool { return !c.Forced }))
	mark("forced", slices.ContainsFunc(step.Conflicts, func(c diff.Conflict) bool { return c.Forced }))
	mark("immutable", step.Immutable != nil && !step.Replace)
	mark("replace", step.Replace)
	mark("ownership only", step.OwnershipOnly)
	mark("hook", step.Hook)
	mark(string(step.Accuracy), step.Accuracy != "")
	return words
}

// remarks tell of what a change's diff does not show.
func remarks(change *diff.Change) []string {
	var lines []string
	for _, c := range change.Conflicts {
		label := "conflict"
		if c.Forced {
			label = "conflict (forced)"
		}
		lines = append(lines, fmt.Sprintf("%s: %s is managed by %s\n  theirs: %s\n  ours:   %s",
			label, c.Field, strings.Join(c.Managers, ", "), manifest.Brief(c.Theirs), manifest.Brief(c.Ours)))
	}
	if immutable := change.Immutable; immutable != nil {
		lines = append(lines, fmt.Sprintf("immutable: %s\n  the server says: %s",
			strings.Join(immutable.Fields, ", "), oneLine(immutable.Reason)))
	}
	if change.Replace {
		lines = append(lines, "replace: the object is deleted and created again")
	}
	if change.OwnershipOnly {
		lines = append(lines, "ownership only: fields change their manager, and no value changes")
	}
	// For a new object the manifest is the whole diff, however little the server could check.
	if change.Accuracy == diff.Unverified && change.Op != diff.Create {
		lines = append(lines, "unverified: the server can judge this only after an earlier change of the deploy")
	}
	if change.Accuracy == diff.Approximate && change.Op != diff.Create {
		lines = append(lines, "approximate: you may not dry-run this change, so the diff was made locally")
	}
	for _, note := range change.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}
