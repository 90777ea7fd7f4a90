package app

import (
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
)

// mode chooses the mode of a deploy: the one that the options ask for, or else the app's.
func (r *request) mode(remembered *record.Record, live *liveObjects) (diff.Mode, error) {
	ssa := remembered.Mode == string(diff.SSA)
	switch {
	case r.SSA != nil:
		ssa = *r.SSA
	case remembered.Mode == "" && !remembered.Stored() && r.DiffAgainstLastApplied == nil:
		ssa = r.PreferSSA || !r.startsClientSide && !live.deployedClientSide(r.manager(remembered))
	}
	switch {
	case ssa && r.DiffAgainstLastApplied != nil:
		return "", fmt.Errorf("%s has no meaning with %s, which this app uses: leave it out, or leave that mode with %s",
			option.DiffAgainstLastApplied, option.SSA, option.ClientSide)
	case ssa:
		return diff.SSA, nil
	case r.DiffAgainstLastApplied != nil && !*r.DiffAgainstLastApplied:
		return diff.Rebase, nil
	}
	return diff.LastApplied, nil
}

// asksForClientSide reports whether the options themselves choose last-applied or rebase mode.
func (r *request) asksForClientSide() bool {
	return r.SSA != nil && !*r.SSA || r.DiffAgainstLastApplied != nil
}

// deployedClientSide reports whether the objects were last written whole, by kapp or by this manager.
// That is all that tells the mode of a labelled app, or of one whose record is lost.
func (live *liveObjects) deployedClientSide(manager string) (found bool) {
	for _, o := range live.objects {
		if !manifest.Deployed(o) {
			continue
		}
		entries, _ := fields.Decode(o) // The object's own change reports an entry that cannot be read.
		if !entries.Applied(manager).Empty() {
			return false
		}
		found = found || slices.ContainsFunc(entries, func(e fields.Entry) bool { return e.Manager == manager || e.Manager == "kapp" })
	}
	return found
}
