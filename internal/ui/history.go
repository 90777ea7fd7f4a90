package ui

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

type revisionJSON struct {
	Revision    int            `json:"revision"`
	Time        string         `json:"time"`
	User        string         `json:"user"`
	Mode        diff.Mode      `json:"mode"`
	Result      history.Result `json:"result"`
	Description string         `json:"description"`
	Damaged     bool           `json:"damaged,omitempty"`
	Chart       string         `json:"chart,omitempty"`
	commitJSON
	CIRun   string `json:"ciRun,omitempty"`
	Account string `json:"account,omitempty"`
	Message string `json:"message,omitempty"`

	shortCommit string
}

func newRevisionJSON(r history.Revision) revisionJSON {
	return revisionJSON{
		Revision: r.Number, Time: timestamp(r.Time), User: clean(r.User), Mode: r.Mode, Result: r.Result, Description: clean(r.Description),
		Damaged: r.Damaged, Chart: clean(r.Chart), commitJSON: newCommitJSON(r.Commit), shortCommit: r.Commit.String(),
		CIRun: clean(r.CIRun), Account: clean(r.Account), Message: clean(r.Message),
	}
}

// listedMessage is how many characters of a revision's message the table for people shows.
const listedMessage = 72

// History lists an app's revisions.
func (u *UI) History(name string, revisions []history.Revision) error {
	items := lists.Map(revisions, newRevisionJSON)
	// Scripts rely on the first six columns, so they get the others only through --column.
	ifKnown := func(c column, value func(revisionJSON) string) column {
		c.hidden = !u.forPeople() || !slices.ContainsFunc(items, func(r revisionJSON) bool { return value(r) != "" })
		return c
	}
	t := table{title: "Revisions of app '" + name + "'", content: "revisions", columns: []column{
		{key: "revision", title: "Revision"},
		{key: "time", title: "Time"},
		{key: "user", title: "User"},
		{key: "mode", title: "Mode", minor: true},
		{key: "result", title: "Result", colored: true},
		{key: "description", title: "Description", minor: true},
		ifKnown(column{key: "chart", title: "Chart", minor: true}, func(r revisionJSON) string { return r.Chart }),
		ifKnown(column{key: "commit", title: "Commit"}, func(r revisionJSON) string { return r.Commit }),
		ifKnown(column{key: "message", title: "Message"}, func(r revisionJSON) string { return r.Message }),
		ifKnown(column{key: "ci_run", title: "CI run", minor: true}, func(r revisionJSON) string { return r.CIRun }),
	}}
	return list(u, "revisions", items, t, func(r revisionJSON) []string {
		if r.Damaged {
			r.Result = "damaged"
		}
		if u.forPeople() {
			r.Message = truncate(escape.Line(r.Message), listedMessage)
		}
		return []string{
			strconv.Itoa(r.Revision), r.Time, r.User, string(r.Mode), string(r.Result), r.Description, r.Chart, r.shortCommit, r.Message, r.CIRun,
		}
	})
}

// RevisionHeading says who deployed a revision, from what and why, ahead of what it changed.
func (u *UI) RevisionHeading(revision history.Revision) {
	if !u.forPeople() || u.options.Machine {
		return
	}
	r := newRevisionJSON(revision)
	spans := []span{{bold, escape.Line(fmt.Sprintf("Revision %d, %s, %s", r.Revision, r.Time, r.Result))}}
	if r.Dirty {
		r.Commit += ", with uncommitted changes"
	}
	for _, fact := range [][2]string{
		{"user", r.User}, {"account", r.Account}, {"chart", r.Chart}, {"commit", r.Commit}, {"repository", r.Repository},
		{"CI run", r.CIRun}, {"message", r.Message},
	} {
		if fact[1] != "" {
			spans = append(spans, plain(fmt.Sprintf("\n  %-11s %s", fact[0]+":", escape.Line(fact[1]))))
		}
	}
	u.lines(u.results, paragraph, spans...)
}
