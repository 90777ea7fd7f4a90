package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARevisionKnowsWhereItCameFrom(t *testing.T) {
	e := NewPlain(t).WithEnv("GITHUB_RUN_ID=7", "GITHUB_REPOSITORY=a/shop", "GITHUB_SERVER_URL=https://git.example.com")
	git := func(args ...string) string {
		settings := []string{"-C", e.Dir, "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"}
		return strings.TrimSpace(string(must(exec.Command("git", append(settings, args...)...).Output())))
	}
	e.File("app/a.yml", ConfigMap("a", "v", "1"))
	git("init")
	git("add", "app")
	git("commit", "-m", "first")
	git("remote", "add", "origin", "https://me:hunter2@git.example.com/a/shop.git")
	commit := git("rev-parse", "HEAD")

	assert.Contains(t, e.Run("diff", "-a", e.App, "-f", "app", "--out", "app.plan").Stdout, "commit "+commit[:7])
	e.File("app/a.yml", ConfigMap("a", "v", "2"))
	e.Run("deploy", "--plan", "app.plan", "-y", "--message", "first\n::error::release")
	e.Run("deploy", "-a", e.App, "-f", "app", "-y")
	e.Run("rollback", "-a", e.App, "-y")

	var listed struct {
		Revisions []struct {
			User, Commit, Repository, CIRun, Message string
			Dirty                                    bool
		}
	}
	require.NoError(t, json.Unmarshal([]byte(e.Run("history", "-a", e.App, "-o", "json").Stdout), &listed))
	require.Len(t, listed.Revisions, 3)
	user := e.Kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").Stdout
	for i, r := range listed.Revisions {
		assert.Equal(t, []any{user, commit, "https://git.example.com/a/shop.git", "https://git.example.com/a/shop/actions/runs/7", i == 1},
			[]any{r.User, r.Commit, r.Repository, r.CIRun, r.Dirty})
	}
	assert.Equal(t, "first\n::error::release", listed.Revisions[0].Message)
	assert.Regexp(t, `(?s)first\\n::error::release.*`+commit[:7]+`\+dirty`, e.Run("history", "-a", e.App).Stdout)
	assert.NotContains(t, fmt.Sprint(e.List("secret"), e.List("configmap")), "hunter2")
}

func TestDiffShowsASavedPlanAgain(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "k", "old") + Secret("s", "password", "hunter2-old"))
	saved := e.Diff(ConfigMap("a", "k", "new")+Secret("s", "password", "hunter2-new"), "--out", "app.plan").Stdout
	require.Empty(t, e.Record(func() { assert.Equal(t, saved, e.Run("diff", "--plan", "app.plan", "-c").Stdout) }).Writes())

	e.Patch("hand", "configmap/a", "data: {k: moved}")
	stale := e.Fail("diff", "--plan", "app.plan", "-c")
	assert.Equal(t, saved, stale.Stdout)
	assert.Regexp(t, `(?s)stale.*configmap/a.*cannot be applied now`, stale.Stderr)
	assert.NotRegexp(t, "hunter2|aHVudGVyMi", stale.Output())
}
