package clusterapply

import (
	"github.com/deployer/deployer/pkg/clusterapply/internal/order"
)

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
	indexed := make([]order.Dependency, len(dependencies))
	for i, d := range dependencies {
		indexed[i] = order.Dependency{First: index(d.First), Then: index(d.Then), OnlyWritten: d.OnlyWritten, EvenIfPrune: d.EvenIfPrune}
	}
	return indexed
}
