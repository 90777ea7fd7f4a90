// Package schedule decides when each app of a project has its turn.
package schedule

import (
	"context"
	"slices"
	"sync"
)

// Task is the deploy or the removal of one app on one cluster.
type Task struct {
	Cluster, Name string
	Wave          int
	// Needs names all the apps that it depends on, directly or not. They need not have a task.
	Needs   []string
	Removes bool
	// Back marks the tasks of a rollback. Of those, Installs brings a removed app back, and
	// HandsOver may have objects that other apps must take before it is removed.
	Back, Installs, HandsOver bool
	// Follows names the apps that its plan in a rollback counts on having gone first.
	Follows []string
}

// Graph lists, for each task, the tasks that must succeed before it.
type Graph [][]int

// ByNeeds orders the tasks of each cluster. A deploy follows those of its
// needs. A removal follows every deploy, as a prune does, and the removals of
// the apps that need it.
func ByNeeds(tasks []Task) Graph {
	if len(tasks) > 0 && tasks[0].Back {
		return backByNeeds(tasks)
	}
	g := make(Graph, len(tasks))
	for i, task := range tasks {
		for j, other := range tasks {
			switch {
			case i == j || task.Cluster != other.Cluster:
			case !other.Removes && (task.Removes || slices.Contains(task.Needs, other.Name)):
				g[i] = append(g[i], j)
			// The needs of removed apps were stored at different times, so they can form a cycle.
			case task.Removes && slices.Contains(other.Needs, task.Name) && !slices.Contains(g.Before(j), i):
				g[i] = append(g[i], j)
			}
		}
	}
	return g
}

// ByWaves adds to ByNeeds that a task follows all of the lower waves, or with reverse of the higher ones.
func ByWaves(tasks []Task, reverse bool) Graph {
	g := ByNeeds(tasks)
	for i, task := range tasks {
		for j, other := range tasks {
			if other.Wave != task.Wave && other.Wave > task.Wave == reverse {
				g[i] = append(g[i], j)
			}
		}
	}
	return g
}

// Before returns all the tasks that one follows, directly or not, sorted.
func (g Graph) Before(task int) []int {
	var all []int
	seen := make([]bool, len(g))
	for queue := slices.Clone(g[task]); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			seen[next], all, queue = true, append(all, next), append(queue, g[next]...)
		}
	}
	slices.Sort(all)
	return all
}

// Outcome is what became of a task.
type Outcome struct {
	Started bool
	Err     error
	// Blockers are the failed tasks that held it back. A task that has none and
	// did not start was stopped by the context.
	Blockers []int
}

// Run does each task as soon as all that it follows have succeeded, and returns when none can go on.
func (g Graph) Run(ctx context.Context, do func(task int) error) []Outcome {
	outcomes, ended := make([]Outcome, len(g)), make([]chan struct{}, len(g))
	for i := range g {
		ended[i] = make(chan struct{})
	}
	var running sync.WaitGroup
	for i, before := range g {
		running.Go(func() {
			defer close(ended[i])
			var blockers []int
			for _, j := range before {
				<-ended[j]
				if blockers = append(blockers, outcomes[j].Blockers...); outcomes[j].Err != nil {
					blockers = append(blockers, j)
				}
			}
			slices.Sort(blockers)
			if outcomes[i].Blockers = slices.Compact(blockers); len(blockers) == 0 && ctx.Err() == nil {
				outcomes[i] = Outcome{Started: true, Err: do(i)}
			}
		})
	}
	running.Wait()
	return outcomes
}
