package config

import (
	glob "path"
	"slices"
)

// managerRule says whether field managers are people, whose edits count as drift, or controllers.
type managerRule struct {
	// Name may hold wildcards, as in "kubectl-*".
	Name   string `json:"name"`
	Person *bool  `json:"person"`
}

func (r *managerRule) check(at place) {
	if _, err := glob.Match(r.Name, ""); err != nil || r.Name == "" {
		at.field("name").errorf("must be a field manager's name, in which * stands for any text")
	}
	if r.Person == nil {
		at.errorf("needs person: true or person: false")
	}
}

// peoplesTools are the field managers of tools with which people edit objects. The server names a browser's
// "Mozilla", after its user agent.
var peoplesTools = []string{"kubectl", "kubectl-*", "k9s", "dashboard", "Mozilla"}

// IsPerson reports whether a field manager stands for somebody who edits by hand. The last rule that names it decides.
func (c *Config) IsPerson(manager string) bool {
	matches := func(pattern string) bool {
		matched, _ := glob.Match(pattern, manager)
		return matched
	}
	for _, rule := range slices.Backward(c.Manager) {
		if matches(rule.Name) {
			return *rule.Person
		}
	}
	return slices.ContainsFunc(peoplesTools, matches)
}
