package app

import (
	"cmp"
	"fmt"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/pkg/app/internal/state"
)

// Renames reports whether the plan moves the app's record and history from another name or namespace.
func (p *Plan) Renames() bool {
	return p.deployment != nil && p.state.Store != nil &&
		(p.state.Record.Name() != p.App.Name || p.state.Record.Namespace() != p.App.StateNamespace)
}

// onlyRenames reports whether a deploy has nothing to do but the rename.
func (p *Plan) onlyRenames() bool {
	r := p.state.Record
	return p.request.RenamedFrom != "" && p.Renames() && len(p.steps) == 0 && r.Spec.LastChange.Succeeded() &&
		p.state.Digests.Content == p.deployment.content && r.Mode == p.settings.Mode && r.FieldManager == p.settings.FieldManager
}

func (p *Plan) describeRename() []string {
	if p.request.RenamedFrom == "" || !p.Renames() {
		return nil
	}
	remark := fmt.Sprintf("it is renamed from %s, and keeps its history", p.request.RenamedFrom)
	if p.deployment.set.previous != nil {
		remark += ", its generated values and its chart's release name"
	}
	return []string{remark}
}

func (p *Plan) describeReleaseName() []string {
	now, before := p.request.ReleaseName, cmp.Or(p.state.Record.ReleaseName, p.state.Record.Name())
	if now == "" || now == before || p.deployment.set.previous == nil {
		return nil
	}
	return []string{fmt.Sprintf("its chart's release name changes from %s to %s", before, now)}
}

// releaseName returns the name that the app's chart sees. A rename leaves it as it was, since
// charts name their objects after it, and a database would otherwise start anew.
func (a *App) releaseName(s *state.State, last func() (*chartstate.Release, error)) string {
	if s.Record.ReleaseName != "" {
		return s.Record.ReleaseName
	}
	if s.Store != nil && s.Record.Name() != a.ref.Name {
		if release, _ := last(); release != nil { // the source gets the error
			return s.Record.Name()
		}
	}
	return a.ref.Name
}
