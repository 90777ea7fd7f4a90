// Package changerule reads the rules that order changes, such as "upsert after upserting GROUP".
package changerule

import (
	"fmt"
	"strings"
	"unicode"
)

// Op is what a change does to its object.
type Op int

// The operations. None takes no part in rules.
const (
	None Op = iota
	Upsert
	Delete
)

// Rule orders a node, when it has the operation Op, before or after those
// members of a group that have the operation TargetOp.
type Rule struct {
	Op       Op
	Before   bool
	TargetOp Op
	Group    string
	// An Optional rule is dropped if it would make a cycle. Those of higher Weight are added first.
	Optional bool
	Weight   int
}

// ParseRule reads a required rule such as "upsert after upserting GROUP".
// Placeholders in the group's name are left as they are.
func ParseRule(text string) (Rule, error) {
	if words := strings.Split(text, " "); len(words) == 4 {
		rule := Rule{
			Op:       map[string]Op{"upsert": Upsert, "delete": Delete}[words[0]],
			Before:   words[1] == "before",
			TargetOp: map[string]Op{"upserting": Upsert, "deleting": Delete}[words[2]],
			Group:    words[3],
		}
		validGroup := rule.Group != "" && !strings.ContainsFunc(rule.Group, unicode.IsSpace)
		if rule.Op != None && rule.TargetOp != None && (rule.Before || words[1] == "after") && validGroup {
			return rule, nil
		}
	}
	return Rule{}, fmt.Errorf(
		`change rule %q must read "upsert|delete before|after upserting|deleting GROUP", with single spaces`, text)
}
