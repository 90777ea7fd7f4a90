package order

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/config/changerule"
)

// group is the nodes of one change group that have the same operation.
type group struct {
	label string
	// members is sorted.
	members  []int
	everyone subset
	// onlyWritten means that what comes after the group need not wait until its members are ready.
	onlyWritten bool
}

// subset has a bit for each member of a group. It is a string so that it can be a map key.
type subset string

func (s subset) has(i int) bool { return s[i/8]&(1<<(i%8)) != 0 }

func (s subset) isEmpty() bool { return strings.TrimLeft(string(s), "\x00") == "" }

// without returns the members that do not carry a mark.
func (g *group) without(marks []int, mark int) subset {
	bits := []byte(g.everyone)
	for i, member := range g.members {
		if marks[member] == mark {
			bits[i/8] &^= 1 << (i % 8)
		}
	}
	return subset(bits)
}

// link is a rule that applies to its node and names a group with members.
type link struct {
	node   int
	group  *group
	before bool
	weight int
}

// others returns the members of the link's group except its own node.
func (l link) others() subset {
	i, isMember := slices.BinarySearch(l.group.members, l.node)
	if !isMember {
		return l.group.everyone
	}
	bits := []byte(l.group.everyone)
	bits[i/8] &^= 1 << (i % 8)
	return subset(bits)
}

type groupKey struct {
	name string
	op   changerule.Op
}

func resolveRules(nodes []Node) (required, optional []link) {
	groups := collectGroups(nodes)
	for i, node := range nodes {
		for _, rule := range node.Rules {
			if node.Op == changerule.None || rule.Op != node.Op {
				continue
			}
			l := link{node: i, group: groups[groupKey{rule.Group, rule.TargetOp}], before: rule.Before, weight: rule.Weight}
			switch {
			case l.group == nil:
			case rule.Optional:
				optional = append(optional, l)
			default:
				required = append(required, l)
			}
		}
	}
	return required, optional
}

func collectGroups(nodes []Node) map[groupKey]*group {
	verbs := map[changerule.Op]string{changerule.Upsert: "upserting ", changerule.Delete: "deleting "}
	groups := map[groupKey]*group{}
	for i, node := range nodes {
		if node.Op == changerule.None {
			continue
		}
		for _, name := range node.Groups {
			key := groupKey{name, node.Op}
			if groups[key] == nil {
				groups[key] = &group{label: verbs[node.Op] + name}
			}
			groups[key].members = append(groups[key].members, i)
		}
	}
	for _, g := range groups {
		g.seal()
	}
	return groups
}

// seal ends the adding of members.
func (g *group) seal() {
	g.members = slices.Compact(g.members)
	bits := make([]byte, (len(g.members)+7)/8)
	for i := range g.members {
		bits[i/8] |= 1 << (i % 8)
	}
	g.everyone = subset(bits)
}
