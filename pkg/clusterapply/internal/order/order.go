// Package order works out in which order changes are applied. A rule relates a
// node to a whole group through one vertex, so the graph stays linear in size.
package order

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config/changerule"
)

// Node is one change.
type Node struct {
	// Name stands for the node in errors and labels.
	Name   string
	Op     changerule.Op
	Groups []string
	Rules  []changerule.Rule
	// Stage makes a node wait for all nodes of lower stages. Prunes have none.
	Stage int
	// Prune makes a node wait for all that are not prunes, unless required
	// rules order it before one of those.
	Prune bool
}

// Graph is an order without cycles. Vertices 0..len(nodes)-1 are the nodes.
// Later ones are groups, which wait for at least one vertex and finish as soon
// as all that they wait for has.
type Graph struct {
	// Next lists the vertices that wait for each vertex.
	Next [][]int
	// Waits counts the vertices that each vertex waits for.
	Waits []int
	// Labels names every vertex, for drawing.
	Labels []string
	// Barriers are the vertices that end a stage or hold back the prunes, in ascending order.
	Barriers []int
	// AfterWrites are the groups that finish once their members are written, ready or not.
	AfterWrites sets.Set[int]
}

// Build orders the nodes. A cycle among required rules and stages is an error.
// Optional rules are added by weight, then in the order of nodes and rules,
// without the orderings of two nodes that would close a cycle. Dependencies
// are added in the same way, and before them.
func Build(nodes []Node, dependencies ...Dependency) (*Graph, error) {
	g := newGraph(nodes)
	required, optional := resolveRules(nodes)
	for _, l := range required {
		g.link(l, l.others())
	}
	g.addStages(nodes)
	if err := g.findCycle(len(nodes)); err != nil {
		return nil, err
	}
	beforePrunes, afterPrunes := resolveDependencies(dependencies)
	g.addOptional(beforePrunes)
	g.addPrunes(nodes)
	g.addOptional(append(afterPrunes, optional...))
	return g.export(), nil
}

func (g *graph) addStages(nodes []Node) {
	stages := map[int][]int{}
	for i, node := range nodes {
		if !node.Prune {
			stages[node.Stage] = append(stages[node.Stage], i)
		}
	}
	numbers := slices.Sorted(maps.Keys(stages))
	for i := 1; i < len(numbers); i++ {
		g.addBarrier(fmt.Sprintf("end of stage %d", numbers[i-1]), stages[numbers[i-1]], stages[numbers[i]])
	}
}

func (g *graph) addPrunes(nodes []Node) {
	var kept, late []int
	for i, node := range nodes {
		if !node.Prune {
			kept = append(kept, i)
		}
	}
	needed := make([]bool, len(g.next))
	for _, i := range kept {
		walk(g.prev, i, func(v int) bool {
			first := !needed[v]
			needed[v] = true
			return first
		})
	}
	for i := range nodes {
		if !needed[i] {
			late = append(late, i)
		}
	}
	g.addBarrier("all but prunes", kept, late)
}

// addOptional first tries all links at once. One that lies on no cycle even
// then is safe; only the others need a search, within their tangle.
func (g *graph) addOptional(links []link) {
	if len(links) == 0 {
		return
	}
	// The trial says nothing about a hub for part of a group, so none is reused.
	maps.DeleteFunc(g.hubs, func(h hub, _ int) bool { return !h.isWhole() })
	trial := g.clone()
	hubs := make([]int, len(links))
	for i, l := range links {
		hubs[i] = trial.link(l, l.group.everyone)
	}
	components := trial.components()

	// The trial numbers its new vertices differently.
	component := slices.Clone(components[:len(g.next)])
	var tangled []int
	add := func(i int, members subset) {
		g.link(links[i], members)
		for len(component) < len(g.next) {
			component = append(component, components[hubs[i]])
		}
	}
	for i, l := range links {
		if components[l.node] == components[hubs[i]] {
			tangled = append(tangled, i)
		} else {
			add(i, l.group.everyone)
		}
	}

	slices.SortStableFunc(tangled, func(a, b int) int { return cmp.Compare(links[b].weight, links[a].weight) })
	var reachedIn []int // The last round in which each vertex was reached.
	for round, i := range tangled {
		l, mark := links[i], round+1
		reachedIn = append(reachedIn, make([]int, len(g.next)-len(reachedIn))...)
		// A node cannot wait for what follows it, nor precede what it waits for.
		edges := g.next
		if l.before {
			edges = g.prev
		}
		walk(edges, l.node, func(v int) bool {
			if reachedIn[v] == mark || component[v] != component[l.node] {
				return false
			}
			reachedIn[v] = mark
			return true
		})
		add(i, l.group.without(reachedIn, mark))
	}
}
