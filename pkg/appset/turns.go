package appset

import (
	"sync"

	"github.com/deployer/deployer/internal/cluster"
)

// turns bounds the apps that are busy on each cluster. More than its client has requests in flight would
// only queue, each holding its objects in memory and, in an apply, renewing its lock.
type turns map[*Cluster]chan struct{}

func newTurns(apps []*AppPlan) turns {
	t := turns{}
	for _, a := range apps {
		if t[a.cluster] == nil {
			t[a.cluster] = make(chan struct{}, cluster.Concurrency)
		}
	}
	return t
}

// take waits for an app's turn. end may be called more than once.
func (t turns) take(a *AppPlan) (end func()) {
	t[a.cluster] <- struct{}{}
	return sync.OnceFunc(func() { <-t[a.cluster] })
}
