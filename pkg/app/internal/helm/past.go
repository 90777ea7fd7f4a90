package helm

import (
	"slices"
	"time"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/source"
)

// Past is what an app knows of its deploys. Helm and the app count revisions on their own, so times tell which came last.
type Past struct {
	Revisions []history.Revision
	// Last may be nil.
	Last *chartstate.Release
}

// Own returns the number and the time of the last deploy that was not Helm's, or zeros.
func (p Past) Own() (number int, at time.Time) {
	for _, r := range p.Revisions {
		if r.User != User {
			number, at = r.Number, r.Time
		}
	}
	// A revision's time is cut to the second, and an app need not keep revisions.
	if p.Last != nil && !p.Last.Imported && p.Last.Time.After(at) {
		return max(number, p.Last.Revision), p.Last.Time
	}
	return number, at
}

// imported reports whether the app has a revision of Helm's.
func (p Past) imported(number int, at time.Time) bool {
	return slices.ContainsFunc(p.Revisions, func(r history.Revision) bool {
		return r.User == User && r.Number == number && r.Time.Unix() == at.Unix()
	})
}

func (p Past) followsOwn(number int, at time.Time) bool {
	own, ownAt := p.Own()
	// What was imported before a deploy is older than that, whatever the clocks said.
	return own == 0 || at.After(ownAt) && (number >= own || !p.imported(number, at))
}

// Misses reports whether a revision of Helm's is later than all that the app knows.
func (p Past) Misses(number int, at time.Time) bool {
	if own, _ := p.Own(); own == 0 && p.Last != nil && number > p.Last.Revision {
		return true
	}
	return p.followsOwn(number, at) && (p.Last == nil || at.After(p.Last.Time))
}

// ToImport returns those of Helm's revisions that follow the app's own. Each keeps its number unless that is taken.
func (p Past) ToImport(revisions []source.HelmRevision) (later []source.HelmRevision) {
	last, _ := p.Own()
	for _, r := range revisions {
		if later != nil || p.followsOwn(r.Number, r.Time) {
			last = max(r.Number, last+1)
			r.Number = last
			later = append(later, r)
		}
	}
	return later
}
