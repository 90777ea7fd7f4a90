package ui

import (
	"fmt"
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
	originJSON
}

// originJSON is where a revision or a run came from.
type originJSON struct {
	commitJSON
	CIRun   string `json:"ciRun,omitempty"`
	Account string `json:"account,omitempty"`
	Message string `json:"message,omitempty"`

	shortCommit string
}

func newOriginJSON(o history.Origin) originJSON {
	return originJSON{newCommitJSON(o.Commit), clean(o.CIRun), clean(o.Account), clean(o.Message), o.Commit.String()}
}

func newRevisionJSON(r history.Revision) revisionJSON {
	return revisionJSON{
		Revision: r.Number, Time: timestamp(r.Time), User: clean(r.User), Mode: r.Mode, Result: r.Result, Description: clean(r.Description),
		Damaged: r.Damaged, Chart: clean(r.Chart), originJSON: newOriginJSON(r.Origin),
	}
}

// listedMessage cuts a message to what the table for people has room for.
func (u *UI) listedMessage(message string) string {
	if u.forPeople() {
		return truncate(escape.Line(message), 72)
	}
	return message
}

// History lists an app's revisions.
func (u *UI) History(name string, revisions []history.Revision) error {
	// Scripts rely on the first six columns, so they get the others only through --column.
	forScripts := !u.forPeople()
	t := table{title: "Revisions of app '" + name + "'", content: "revisions", columns: []column{
		{title: "Revision"},
		{title: "Time"},
		{title: "User"},
		{title: "Mode", minor: true},
		{title: "Result", colored: true},
		{title: "Description", minor: true},
		{title: "Chart", minor: true, hidden: forScripts, sparse: true},
		{title: "Commit", hidden: forScripts, sparse: true},
		{title: "Message", hidden: forScripts, sparse: true},
		{title: "CI run", minor: true, hidden: forScripts, sparse: true},
	}}
	return list(u, "revisions", lists.Map(revisions, newRevisionJSON), t, func(r revisionJSON) []string {
		if r.Damaged {
			r.Result = "damaged"
		}
		return []string{
			strconv.Itoa(r.Revision), r.Time, r.User, string(r.Mode), string(r.Result), r.Description, r.Chart, r.shortCommit, u.listedMessage(r.Message), r.CIRun,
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
