package app

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/origin"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// maxMessage is the longest message of a revision, in bytes. It is stored in an annotation.
const maxMessage = 4096

// findCommit asks git while the plan is being made, and returns a function that waits for the answer.
func (a *App) findCommit(ctx context.Context, paths []string) func() history.Commit {
	var shared *origin.Answers
	if a.client != nil && a.client.Batch() != nil {
		type gitAnswers struct{}
		shared, _ = cluster.Once(a.client, gitAnswers{}, func() (*origin.Answers, error) { return &origin.Answers{}, nil })
	}
	commit := sync.OnceValue(func() history.Commit { return origin.Commit(ctx, paths, shared) })
	go commit()
	return commit
}

// reviewTimeout is short, since a deploy can do without the answer.
const reviewTimeout = 5 * time.Second

// ClusterUser asks the API server who we are. Where it does not tell, the local account stands in.
func (a *App) ClusterUser(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	question := resources.New(map[string]any{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"})
	answer, err := a.client.Create(ctx, question, cluster.Write{})
	if err != nil {
		return a.user()
	}
	return cmp.Or(manifest.String(answer.Object, "status", "userInfo", "username"), a.user())
}

// userFor returns a function that waits for the name of who deploys, which is asked for in the background.
func (a *App) userFor(ctx context.Context, options ApplyOptions) func() string {
	if options.User != "" {
		return func() string { return options.User }
	}
	name := sync.OnceValue(func() string { return a.ClusterUser(ctx) })
	go name()
	return name
}
