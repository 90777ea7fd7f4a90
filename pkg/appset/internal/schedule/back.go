package schedule

import "slices"

// backByNeeds orders a rollback. An app goes back before those that it needs, unless one of the two has to be
// installed again. A removal follows the deploys that it does not precede in this way, as a prune does.
func backByNeeds(tasks []Task) Graph {
	g := make(Graph, len(tasks))
	// The needs were stored at different times, so they can form a cycle. The earlier rule wins.
	order := func(precedes func(first, then Task) bool) {
		for j, first := range tasks {
			var earlier []int
			known := false
			for i, then := range tasks {
				if i == j || first.Cluster != then.Cluster || !precedes(first, then) {
					continue
				}
				if !known {
					earlier, known = g.Before(j), true
				}
				if _, cycle := slices.BinarySearch(earlier, i); !cycle && !slices.Contains(g[i], j) {
					g[i] = append(g[i], j)
				}
			}
		}
	}
	order(func(first, then Task) bool { return slices.Contains(then.Follows, first.Name) })
	order(func(first, then Task) bool { return !first.Removes && then.Removes && then.HandsOver })
	order(func(first, then Task) bool {
		return (first.Installs || then.Installs) && !first.Removes && !then.Removes && slices.Contains(then.Needs, first.Name)
	})
	order(func(first, then Task) bool { return slices.Contains(first.Needs, then.Name) })
	order(func(first, then Task) bool { return !first.Removes && then.Removes })
	return g
}
