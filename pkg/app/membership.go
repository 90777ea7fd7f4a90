package app

import "github.com/deployer/deployer/internal/record"

// Membership is an app's place in a project. A saved plan holds it, so the JSON names are fixed.
type Membership struct {
	Project     string `json:"project"`
	Environment string `json:"environment"`
	// Needs are the apps that it depends on, as NAMESPACE/NAME. They order its delete once no file says so.
	Needs []string `json:"needs,omitempty"`
	// Instance tells apart the copies of an environment that has several.
	Instance string `json:"instance,omitempty"`
}

// membership returns what the record has after a deploy. One without a project leaves it as it is.
func (sc *scope) membership() record.Membership {
	if sc.request.Project == nil {
		return sc.state.Record.Membership
	}
	return record.Membership(*sc.request.Project)
}

// Joins reports whether the plan makes an existing app a member of a project's environment.
func (p *Plan) Joins() bool {
	return p.scope != nil && p.purpose == toDeploy && p.state.Record.Stored() && !p.state.Record.Membership.SamePlace(p.membership())
}

// checkMembership refuses an app of another project or environment, whose next deploy would take it back or miss it.
func checkMembership(sc *scope) error {
	return sc.state.Record.Membership.Check(sc.membership(), sc.request.AdoptFrom)
}
