package order

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// graph is a Graph under construction, with its edges in both directions.
type graph struct {
	next, prev  [][]int
	labels      []string
	hubs        map[hub]int
	barriers    []int
	afterWrites []int
}

// hub describes the vertex that stands for some members of a group: it comes
// before them all, or after them all.
type hub struct {
	group  *group
	before bool
	// members covers the group from the member at offset on.
	members subset
	offset  int
}

func (h hub) isWhole() bool { return h.members == h.group.everyone }

// leafBytes is the longest subset that a hub for part of a group serves
// directly. Longer ones are halved, so that similar subsets share most edges.
const leafBytes = 4

func newGraph(nodes []Node) *graph {
	g := &graph{hubs: map[hub]int{}}
	for _, node := range nodes {
		g.addVertex(node.Name)
	}
	return g
}

func (g *graph) addVertex(label string) int {
	g.next, g.prev, g.labels = append(g.next, nil), append(g.prev, nil), append(g.labels, label)
	return len(g.labels) - 1
}

// order puts a before b, or else after it.
func (g *graph) order(a, b int, before bool) {
	if !before {
		a, b = b, a
	}
	g.next[a] = append(g.next[a], b)
	g.prev[b] = append(g.prev[b], a)
}

// addBarrier makes all of then wait for all of first.
func (g *graph) addBarrier(label string, first, then []int) {
	if len(first) == 0 || len(then) == 0 {
		return
	}
	barrier := g.addVertex(label)
	g.barriers = append(g.barriers, barrier)
	for _, v := range first {
		g.order(barrier, v, false)
	}
	for _, v := range then {
		g.order(barrier, v, true)
	}
}

// link orders a node against some members of a group. It returns the vertex
// that stands for them, if there are any.
func (g *graph) link(l link, members subset) int {
	return g.attach(l.node, hub{group: l.group, before: l.before, members: members})
}

func (g *graph) attach(v int, h hub) int {
	if h.members.isEmpty() {
		return -1
	}
	vertex, exists := g.hubs[h]
	if !exists {
		vertex = g.addHub(h)
	}
	g.order(v, vertex, h.before)
	return vertex
}

func (g *graph) addHub(h hub) int {
	label, whole := h.group.label, h.isWhole()
	if !whole {
		label += " (part)"
	}
	vertex := g.addVertex(label)
	g.hubs[h] = vertex
	if h.group.onlyWritten {
		g.afterWrites = append(g.afterWrites, vertex)
	}
	if !whole && len(h.members) > leafBytes {
		half := len(h.members) / 2
		g.attach(vertex, hub{h.group, h.before, h.members[:half], h.offset})
		g.attach(vertex, hub{h.group, h.before, h.members[half:], h.offset + 8*half})
		return vertex
	}
	for i := range 8 * len(h.members) {
		if h.members.has(i) {
			g.order(vertex, h.group.members[h.offset+i], h.before)
		}
	}
	return vertex
}

// clone returns a copy that can grow without changing g.
func (g *graph) clone() *graph {
	clipped := func(edges [][]int) [][]int {
		edges = slices.Clone(edges)
		for v := range edges {
			edges[v] = slices.Clip(edges[v])
		}
		return edges
	}
	return &graph{
		next: clipped(g.next), prev: clipped(g.prev), labels: slices.Clip(g.labels),
		hubs: maps.Clone(g.hubs), barriers: slices.Clip(g.barriers), afterWrites: slices.Clip(g.afterWrites),
	}
}

func (g *graph) export() *Graph {
	waits := make([]int, len(g.next))
	for v := range g.next {
		slices.Sort(g.next[v])
		g.next[v] = slices.Compact(g.next[v])
		for _, follower := range g.next[v] {
			waits[follower]++
		}
	}
	return &Graph{Next: g.next, Waits: waits, Labels: g.labels, Barriers: g.barriers, AfterWrites: sets.New(g.afterWrites...)}
}

// walk goes depth first from v, through the vertices that enter accepts.
func walk(edges [][]int, v int, enter func(int) bool) {
	if enter(v) {
		for _, neighbour := range edges[v] {
			walk(edges, neighbour, enter)
		}
	}
}

// components numbers the strongly connected components from 1, by Kosaraju's algorithm.
func (g *graph) components() []int {
	seen := make([]bool, len(g.next))
	finished := make([]int, 0, len(g.next))
	var visit func(v int)
	visit = func(v int) {
		if seen[v] {
			return
		}
		seen[v] = true
		for _, follower := range g.next[v] {
			visit(follower)
		}
		finished = append(finished, v)
	}
	for v := range g.next {
		visit(v)
	}

	component := make([]int, len(g.next))
	for _, root := range slices.Backward(finished) {
		walk(g.prev, root, func(v int) bool {
			if component[v] != 0 {
				return false
			}
			component[v] = root + 1
			return true
		})
	}
	return component
}

// findCycle describes one cycle, in which each node waits for the next.
func (g *graph) findCycle(nodes int) error {
	component := g.components()
	// awaited returns a vertex that v waits for on a cycle, or -1.
	awaited := func(v int) int {
		if i := slices.IndexFunc(g.prev[v], func(p int) bool { return component[p] == component[v] }); i >= 0 {
			return g.prev[v][i]
		}
		return -1
	}
	for v := range nodes {
		if awaited(v) < 0 {
			continue
		}
		var path []int
		seen := map[int]bool{}
		for ; !seen[v]; v = awaited(v) {
			seen[v], path = true, append(path, v)
		}
		var names []string
		for _, step := range path[slices.Index(path, v):] {
			if step < nodes {
				names = append(names, g.labels[step])
			}
		}
		return fmt.Errorf("Detected cycle while ordering changes: [%s] -> [%[2]s] (found repeated: %[2]s)",
			strings.Join(names, "] -> ["), names[0])
	}
	return nil
}
