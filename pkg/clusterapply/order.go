package clusterapply

import (
	"cmp"
	"errors"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/config/changerule"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/clusterapply/internal/order"
	"github.com/deployer/deployer/pkg/diff"
)

// Graph is steps in the order in which they run.
type Graph struct {
	steps  []*Step
	config *config.Config
	order  *order.Graph
}

// Vertices returns a label for each vertex, and the vertices that wait for it.
// The first vertices are the steps; the others stand for groups of them.
func (g *Graph) Vertices() (labels []string, next [][]int) { return g.order.Labels, g.order.Next }

// Order arranges steps by the change rules of their annotations and of a Config, which may be nil,
// and by any dependencies. A cycle of rules is an error that prints it.
func Order(steps []*Step, rules *diff.Config, dependencies ...Dependency) (*Graph, error) {
	cfg := cmp.Or((*config.Config)(rules), config.Default())
	nodes := make([]order.Node, len(steps))
	var errs []error
	for i, step := range steps {
		node := order.Node{Name: step.Object().String(), Stage: step.Stage, Prune: step.Prune}
		switch {
		case step.Op == diff.Noop, step.Op == diff.Delete && step.Hook:
		case step.Op == diff.Delete:
			node.Op = changerule.Delete
		default:
			node.Op = changerule.Upsert
		}
		if node.Op != changerule.None {
			var err error
			node.Groups, node.Rules, err = cfg.Ordering(step.Object())
			errs = append(errs, err)
		}
		nodes[i] = node
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	graph, err := order.Build(nodes, indexDependencies(steps, dependencies)...)
	if err != nil {
		return nil, err
	}
	return &Graph{steps, cfg, graph}, nil
}

// Dependency makes some steps wait for others. It wins over the optional change rules
// and over later dependencies, and gives way wherever it would close a cycle.
type Dependency struct {
	First, Then []*Step
	// OnlyWritten lets Then start once First is written, without waiting until it is ready.
	OnlyWritten bool
	// EvenIfPrune lets a prune in First go ahead. Prunes otherwise wait for all other steps.
	EvenIfPrune bool
}

// indexDependencies names the steps by their position, and leaves out any that are not among them.
func indexDependencies(steps []*Step, dependencies []Dependency) []order.Dependency {
	positions := make(map[*Step]int, len(steps))
	for i, step := range steps {
		positions[step] = i
	}
	index := func(steps []*Step) (nodes []int) {
		for _, step := range steps {
			if i, found := positions[step]; found {
				nodes = append(nodes, i)
			}
		}
		return nodes
	}
	return lists.Map(dependencies, func(d Dependency) order.Dependency {
		return order.Dependency{First: index(d.First), Then: index(d.Then), OnlyWritten: d.OnlyWritten, EvenIfPrune: d.EvenIfPrune}
	})
}
