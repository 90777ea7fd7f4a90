package order

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deployer/deployer/internal/config/changerule"
)

func after(group string) changerule.Rule {
	return changerule.Rule{Op: changerule.Upsert, TargetOp: changerule.Upsert, Group: group}
}
func before(group string) changerule.Rule {
	return changerule.Rule{Op: changerule.Upsert, Before: true, TargetOp: changerule.Upsert, Group: group}
}

func optional(weight int, rule changerule.Rule) changerule.Rule {
	rule.Optional, rule.Weight = true, weight
	return rule
}

func upsert(name, groups string, rules ...changerule.Rule) Node {
	return Node{Name: name, Op: changerule.Upsert, Groups: strings.Fields(groups), Rules: rules}
}

func prune(name, groups string, rules ...changerule.Rule) Node {
	return Node{Name: name, Op: changerule.Delete, Groups: strings.Fields(groups), Rules: rules, Prune: true}
}

// orderings runs the graph as an apply would, and returns "a<b" for each node b
// that waits for a node a directly or through groups.
func orderings(t require.TestingT, g *Graph, nodes int) []string {
	waits := slices.Clone(g.Waits)
	var ready []int
	for v := range nodes {
		if waits[v] == 0 {
			ready = append(ready, v)
		}
	}
	for i := 0; i < len(ready); i++ {
		for _, v := range g.Next[ready[i]] {
			if waits[v]--; waits[v] == 0 {
				ready = append(ready, v)
			}
		}
	}
	require.Len(t, ready, len(g.Labels), "every vertex finishes")

	var pairs []string
	for a := range nodes {
		walk(g.Next, a, func(v int) bool {
			if v != a && v < nodes {
				pairs = append(pairs, g.Labels[a]+"<"+g.Labels[v])
			}
			return v == a || v >= nodes
		})
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

func TestBuild(t *testing.T) {
	deleteFirst := changerule.Rule{Op: changerule.Delete, Before: true, TargetOp: changerule.Upsert, Group: "A"}
	tests := map[string]struct {
		nodes []Node
		want  string
	}{
		"after and before":     {[]Node{upsert("a", "A"), upsert("b", "A"), upsert("c", "", after("A")), upsert("d", "", before("A"))}, "a<c b<c d<a d<b"},
		"empty group":          {[]Node{upsert("a", "", after("A"))}, ""},
		"own group":            {[]Node{upsert("a", "A", after("A")), upsert("b", "A")}, "b<a"},
		"other operations":     {[]Node{{Name: "a", Groups: []string{"A"}, Rules: []changerule.Rule{after("B")}}, upsert("b", "B", after("A"), deleteFirst)}, ""},
		"optional yields":      {[]Node{upsert("a", "A", after("C")), upsert("b", "A"), upsert("c", "C", optional(0, after("A")))}, "b<c c<a"},
		"heavier wins":         {[]Node{upsert("a", "A", optional(1, after("B"))), upsert("b", "B", optional(2, after("A")))}, "a<b"},
		"stages":               {[]Node{{Name: "a", Stage: -5}, upsert("b", ""), {Name: "c", Stage: 3}}, "a<b b<c"},
		"prunes last":          {[]Node{prune("p", ""), upsert("a", "A"), {Name: "b"}}, "a<p b<p"},
		"optional early prune": {[]Node{prune("p", "", optional(0, deleteFirst)), upsert("a", "A")}, "a<p"},
		"required early prunes": {
			[]Node{prune("p", "P", deleteFirst), prune("q", "", changerule.Rule{Op: changerule.Delete, Before: true, TargetOp: changerule.Delete, Group: "P"}), prune("r", ""), upsert("a", "A")},
			"a<r p<a q<p",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			g, err := Build(test.nodes)
			require.NoError(t, err)
			assert.Equal(t, test.want, strings.Join(orderings(t, g, len(test.nodes)), " "))
		})
	}
}

func TestBuildWithDependencies(t *testing.T) {
	firstBeforeSecond := Dependency{First: []int{0}, Then: []int{1}}
	tests := map[string]struct {
		nodes        []Node
		dependencies []Dependency
		want         string
	}{
		"wins over an optional rule": {[]Node{upsert("a", "", optional(9, after("B"))), upsert("b", "B")}, []Dependency{firstBeforeSecond}, "a<b"},
		"yields to a required rule":  {[]Node{upsert("a", "", after("B")), upsert("b", "B")}, []Dependency{firstBeforeSecond}, "b<a"},
		"the earlier one wins":       {[]Node{upsert("a", ""), upsert("b", "")}, []Dependency{firstBeforeSecond, {First: []int{1}, Then: []int{0}}}, "a<b"},
		"a prune stays last":         {[]Node{prune("p", ""), upsert("a", "")}, []Dependency{firstBeforeSecond}, "a<p"},
		"a prune that may go first":  {[]Node{prune("p", ""), upsert("a", "")}, []Dependency{{First: []int{0}, Then: []int{1}, EvenIfPrune: true}}, "p<a"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			g, err := Build(test.nodes, test.dependencies...)
			require.NoError(t, err)
			assert.Equal(t, test.want, strings.Join(orderings(t, g, len(test.nodes)), " "))
		})
	}
}

func TestBuildPrintsACycle(t *testing.T) {
	_, err := Build([]Node{upsert("x", "", after("A")), upsert("a", "A", after("B")), upsert("b", "B", after("C")), upsert("c", "C", after("A"))})
	require.EqualError(t, err, "Detected cycle while ordering changes: [a] -> [b] -> [c] -> [a] (found repeated: a)")
}

// naive orders pairs of nodes one at a time, straight from the definition.
type naive struct {
	nodes []Node
	next  [][]int
}

func (n naive) reaches(from, to int) bool {
	seen := make([]bool, len(n.nodes))
	walk(n.next, from, func(v int) bool {
		first := !seen[v]
		seen[v] = true
		return first
	})
	return seen[to]
}

// add orders two nodes, unless that would close a cycle.
func (n naive) add(first, then int) bool {
	if n.reaches(then, first) {
		return false
	}
	n.next[first] = append(n.next[first], then)
	return true
}

func (n naive) addRule(i int, rule changerule.Rule) bool {
	ok := true
	for j, other := range n.nodes {
		if j == i || n.nodes[i].Op != rule.Op || other.Op != rule.TargetOp || !slices.Contains(other.Groups, rule.Group) {
			continue
		}
		if rule.Before {
			ok = n.add(i, j) && ok
		} else {
			ok = n.add(j, i) && ok
		}
	}
	return ok
}

func (n naive) build() bool {
	type placed struct {
		node int
		changerule.Rule
	}
	var later []placed
	var kept, late []int
	for i, node := range n.nodes {
		if !node.Prune {
			kept = append(kept, i)
		}
		for _, rule := range node.Rules {
			if rule.Optional {
				later = append(later, placed{i, rule})
			} else if !n.addRule(i, rule) {
				return false
			}
		}
	}
	for i := range n.nodes {
		if !slices.ContainsFunc(kept, func(k int) bool { return n.reaches(i, k) }) {
			late = append(late, i)
		}
	}
	for _, i := range kept {
		for j, other := range n.nodes {
			waits := slices.Contains(late, j) || !other.Prune && n.nodes[i].Stage < other.Stage
			if waits && !n.add(i, j) {
				return false
			}
		}
	}
	slices.SortStableFunc(later, func(a, b placed) int { return cmp.Compare(b.Weight, a.Weight) })
	for _, p := range later {
		n.addRule(p.node, p.Rule)
	}
	return true
}

func drawNodes(t *rapid.T) []Node {
	group := rapid.SampledFrom([]string{"A", "A", "B", "C"})
	op := rapid.SampledFrom([]changerule.Op{changerule.Upsert, changerule.Upsert, changerule.Upsert, changerule.Delete})
	nodes := make([]Node, rapid.SampledFrom([]int{3, 5, 8, 12, 90}).Draw(t, "size"))
	for i := range nodes {
		node := Node{Name: strconv.Itoa(i), Op: op.Draw(t, "op"), Groups: rapid.SliceOfN(group, 0, 3).Draw(t, "groups")}
		node.Prune = node.Op == changerule.Delete && rapid.Bool().Draw(t, "prune")
		switch rapid.IntRange(0, 20).Draw(t, "odd") {
		case 7:
			node.Op, node.Prune = changerule.None, false
		case 8, 9:
			node.Stage = rapid.IntRange(-1, 1).Draw(t, "stage")
		}
		for range rapid.IntRange(0, 3).Draw(t, "rules") {
			node.Rules = append(node.Rules, changerule.Rule{
				Op: op.Draw(t, "op"), Before: rapid.Bool().Draw(t, "before"), TargetOp: op.Draw(t, "target"),
				Group: group.Draw(t, "group"), Optional: true, Weight: rapid.IntRange(0, 2).Draw(t, "weight"),
			})
		}
		nodes[i] = node
	}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(nodes)-1), 0, 3).Draw(t, "required") {
		if len(nodes[i].Rules) > 0 {
			nodes[i].Rules[0].Optional = false
		}
	}
	return nodes
}

func TestBuildAgreesWithPairwiseOrdering(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		nodes := drawNodes(t)
		want := naive{nodes, make([][]int, len(nodes))}
		g, err := Build(nodes)
		if !want.build() {
			require.ErrorContains(t, err, "Detected cycle")
			return
		}
		require.NoError(t, err)
		orderings(t, g, len(nodes))
		got := naive{make([]Node, len(g.Next)), g.Next}
		for a := range nodes {
			for b := range nodes {
				if want.reaches(a, b) != got.reaches(a, b) {
					t.Fatalf("%d before %d: want %t", a, b, want.reaches(a, b))
				}
			}
		}
	})
}

// largeApps returns apps in which half the nodes follow the others through eight optional rules.
func largeApps(size int) map[string][]Node {
	apps := map[string][]Node{}
	for _, name := range []string{"plain", "one cycle", "hooks", "all in cycles"} {
		nodes := make([]Node, size)
		for i := range nodes {
			nodes[i] = upsert(strconv.Itoa(i), fmt.Sprint("config-", i/2%8))
			if i%2 == 1 {
				nodes[i].Groups = []string{"workloads"}
				for group := range 8 {
					nodes[i].Rules = append(nodes[i].Rules, optional(group, after(fmt.Sprint("config-", group))))
				}
			} else if name == "all in cycles" || name == "one cycle" && i == 0 {
				nodes[i].Rules = []changerule.Rule{after("workloads")}
			}
		}
		if name == "hooks" {
			nodes[1].Stage, nodes[2].Stage = -1, 1
		}
		apps[name] = nodes
	}
	return apps
}

func TestGraphStaysLinear(t *testing.T) {
	for name, nodes := range largeApps(1000) {
		g, err := Build(nodes)
		require.NoError(t, err)
		edges := 0
		for _, waits := range g.Waits {
			edges += waits
		}
		assert.Less(t, edges, 10*len(nodes), name)
	}
}

func BenchmarkBuild(b *testing.B) {
	for name, nodes := range largeApps(10_000) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := Build(nodes)
				require.NoError(b, err)
			}
		})
	}
}
