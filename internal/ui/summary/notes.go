package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// Remark is a note on something that a change's diff does not show.
type Remark struct {
	Text    string
	Details []string
	// refuses means that the deploy does not start because of it.
	refuses bool
}

// Remarks returns the remarks of a change. Each text and each detail is one line.
func Remarks(change *diff.Change) []Remark {
	var remarks []Remark
	add := func(refuses bool, text string, details ...string) {
		remarks = append(remarks, Remark{escape.Line(text), lists.Map(details, escape.Line), refuses})
	}
	for _, c := range change.Conflicts {
		label := "conflict"
		if c.Forced {
			label = "conflict (forced)"
		}
		add(!c.Forced, fmt.Sprintf("%s: %s is managed by %s", label, c.Field, strings.Join(c.Managers, ", ")),
			"theirs: "+manifest.Brief(c.Theirs), "ours:   "+manifest.Brief(c.Ours))
	}
	if immutable := change.Immutable; immutable != nil {
		add(!change.Replace, "immutable: "+strings.Join(immutable.Fields, ", "), "the server says: "+strings.Join(strings.Fields(immutable.Reason), " "))
	}
	if change.Replace {
		add(false, replaceRemark)
	}
	if change.OwnershipOnly {
		add(false, "ownership only: fields change their manager, and no value changes")
	}
	// A create needs no such remark: its diff is the whole manifest, with or without a dry run.
	if change.Accuracy == diff.Unverified && change.Op != diff.Create {
		add(false, "unverified: the server can judge this only after an earlier change of the deploy")
	}
	if change.Accuracy == diff.Approximate && change.Op != diff.Create {
		add(false, "approximate: you may not dry-run this change, so the diff was made locally")
	}
	for _, note := range change.Notes {
		add(false, "note: "+note)
	}
	return remarks
}

const replaceRemark = "replace: the object is deleted and created again"

// notesOf returns a step's remarks, and what the change table would have in its columns.
func notesOf(step *clusterapply.Step, effect Effect) []statement {
	var notes []statement
	for _, remark := range Remarks(step.Change) {
		note := statement{Field{Note: remark.Text, Lines: remark.Details}, effect}
		if remark.refuses {
			note.effect = Refused
		}
		if remark.Text != replaceRemark || effect != Replaces { // The section's title says it.
			notes = append(notes, note)
		}
	}
	if text := circumstance(step, effect); text != "" {
		notes = slices.Insert(notes, 0, statement{Field{Note: escape.Line(text)}, effect})
	}
	return notes
}

func circumstance(step *clusterapply.Step, effect Effect) string {
	switch {
	case step.Hook:
		return strings.TrimSuffix("hook: "+manifest.Annotation(step.Object(), "helm.sh/hook"), ": ")
	case step.Strategy == diff.Orphan:
		return "orphan: it leaves the app, and keeps running"
	case effect == Leaves:
		return "skip: its update strategy leaves it as it is"
	case step.Op == diff.Exists:
		return "someone else has to create it"
	case effect == Waits && step.Wait == clusterapply.Deletion:
		return "the cluster deletes it after its owner"
	case effect == Waits:
		return cmp.Or(step.State.Message, step.State.Status)
	case (effect == Deletes || effect == Replaces) && manifest.HoldsData(step.Object()):
		return "all that it holds goes with it"
	case effect == Changes && step.Strategy == diff.FallbackOnReplace:
		return "fallback on replace: it is deleted and created again if the server refuses the update"
	}
	return ""
}
