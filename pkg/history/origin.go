package history

// Origin says where a revision came from and why. Any part of it may be unknown.
type Origin struct {
	Commit Commit `json:"commit,omitzero"`
	// CIRun is the address of the CI run that deployed.
	CIRun string `json:"ciRun,omitempty"`
	// Account is the local user and machine.
	Account string `json:"account,omitempty"`
	Message string `json:"message,omitempty"`
	// Run is the id of the project's run that it was part of.
	Run string `json:"run,omitempty"`
	// Installs means that neither the app nor any of its objects existed before.
	Installs bool `json:"installs,omitempty"`
}

// Commit is the git commit that a revision's input came from. It is zero where that is unknown.
type Commit struct {
	ID string `json:"id"`
	// Dirty means that the input had uncommitted changes.
	Dirty bool `json:"dirty,omitempty"`
	// Repository is the address of the remote "origin", without credentials.
	Repository string `json:"repository,omitempty"`
}

// String is as in "4f2a9c1", or "4f2a9c1+dirty".
func (c Commit) String() string {
	short := c.ID[:min(len(c.ID), 7)]
	if c.Dirty {
		return short + "+dirty"
	}
	return short
}
