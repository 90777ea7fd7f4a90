// Package origin finds out where a deploy comes from: the git commit of its
// input, and the CI run. What it cannot find out, it leaves empty.
package origin

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/history"
)

// gitTimeout keeps a huge or stuck working tree from holding up a deploy.
const gitTimeout = 5 * time.Second

// Commit returns the commit of the first of the paths that is in a git working
// tree. It is dirty if any of them differs from it, or lies outside that tree.
// Paths that are not on disk, such as URLs, do not count. shared may be nil.
func Commit(ctx context.Context, paths []string, shared *Answers) history.Commit {
	root, inside, outside := workingTree(paths)
	if root == "" {
		return history.Commit{}
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	// One status of the whole tree serves many apps, and a single app is faster with that of its own paths.
	asked := inside
	if shared != nil {
		asked = nil
	}
	status, err := shared.git(ctx, root, append([]string{"status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--untracked-files=normal", "--"}, asked...)...)
	id, changed := parseStatus(root, status)
	if err != nil {
		return withoutStatus(ctx, root, shared)
	} else if id == "(initial)" {
		return history.Commit{}
	}
	commit := history.Commit{ID: id, Dirty: outside || slices.ContainsFunc(changed, func(path string) bool {
		// git names a folder in place of its files if it is untracked or a submodule.
		return slices.ContainsFunc(inside, func(input string) bool { return within(path, input) || within(input, path) })
	})}
	if !commit.Dirty && hasKustomization(inside) {
		// Its bases may be anywhere in the tree.
		_, err := shared.git(ctx, root, "diff", "--quiet", "--no-ext-diff", "HEAD")
		commit.Dirty = err != nil
	}
	remote, _ := shared.git(ctx, root, "config", "--get", "remote.origin.url")
	commit.Repository = WithoutCredentials(remote)
	return commit
}

// withoutStatus serves where git is missing or refuses the checkout's owner, as in a container job. Given the repository
// by name, git reads it whoever owns it. A status could then run that owner's filters, so changes stay unknown.
func withoutStatus(ctx context.Context, root string, shared *Answers) history.Commit {
	id, err := shared.git(ctx, root, "--git-dir=.git", "rev-parse", "--verify", "HEAD")
	if err != nil {
		return history.Commit{ID: ciCommit()}
	}
	remote, _ := shared.git(ctx, root, "--git-dir=.git", "config", "--get", "remote.origin.url")
	return history.Commit{ID: id, Repository: WithoutCredentials(remote)}
}

// fieldsOfEntry says how many fields an entry of git's status has, by its first. The last is the path.
var fieldsOfEntry = map[string]int{"1": 9, "u": 11, "?": 2}

func parseStatus(root, status string) (id string, changed []string) {
	for entry := range strings.SplitSeq(status, "\x00") {
		if oid, found := strings.CutPrefix(entry, "# branch.oid "); found {
			id = oid
		} else if kind, _, _ := strings.Cut(entry, " "); fieldsOfEntry[kind] > 0 {
			fields := strings.SplitN(entry, " ", fieldsOfEntry[kind])
			changed = append(changed, filepath.Join(root, fields[len(fields)-1]))
		}
	}
	return id, changed
}

func within(path, folder string) bool {
	return strings.HasPrefix(path+string(filepath.Separator), folder+string(filepath.Separator))
}

// Answers lets many apps ask git each question once.
type Answers struct{ byQuestion memo.Map[string, string] }

func (a *Answers) git(ctx context.Context, root string, args ...string) (string, error) {
	ask := func() (string, error) { return git(ctx, root, args...) }
	if a == nil {
		return ask()
	}
	return a.byQuestion.Get(root+" "+strings.Join(args, " "), ask)
}

// workingTree needs no process, so input from elsewhere costs none.
func workingTree(paths []string) (root string, inside []string, outside bool) {
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			continue
		}
		if own := rootOf(path); own != "" && (root == "" || own == root) {
			root, inside = own, append(inside, path)
		} else {
			outside = true
		}
	}
	return root, inside, outside
}

func rootOf(path string) string {
	for ; !exists(filepath.Join(path, ".git")); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return ""
		}
	}
	return path
}

func hasKustomization(paths []string) bool {
	for _, path := range paths {
		for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
			if exists(filepath.Join(path, name)) {
				return true
			}
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// git only reads: it takes no lock, starts no file system monitor, and takes paths as they are.
func git(ctx context.Context, root string, args ...string) (string, error) {
	args = append([]string{"-C", root, "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"}, args...)
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	return strings.TrimSpace(string(out)), err
}
