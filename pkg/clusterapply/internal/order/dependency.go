package order

import (
	"math"
	"slices"
)

// Dependency makes some nodes wait for others, whatever their groups and operations.
type Dependency struct {
	First, Then []int
	// OnlyWritten lets Then start before First has finished its wait.
	OnlyWritten bool
	// EvenIfPrune lets a prune in First go before nodes that are no prunes.
	EvenIfPrune bool
}

// resolveDependencies returns links that outweigh every rule, the earlier ones most.
// The first result must be added before the prunes are held back.
func resolveDependencies(dependencies []Dependency) (beforePrunes, afterPrunes []link) {
	for i, d := range dependencies {
		if len(d.First) == 0 || len(d.Then) == 0 {
			continue
		}
		first := &group{label: "dependency", members: slices.Sorted(slices.Values(d.First)), onlyWritten: d.OnlyWritten}
		first.seal()
		for _, node := range d.Then {
			if l := (link{node: node, group: first, weight: math.MaxInt32 - i}); d.EvenIfPrune {
				beforePrunes = append(beforePrunes, l)
			} else {
				afterPrunes = append(afterPrunes, l)
			}
		}
	}
	return beforePrunes, afterPrunes
}
