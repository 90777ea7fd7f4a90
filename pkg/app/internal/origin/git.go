// Package origin finds out where a deploy comes from: the git commit of its
// input, and the CI run. What it cannot find out, it leaves empty.
package origin

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/deployer/deployer/pkg/history"
)

// gitTimeout keeps a huge or stuck working tree from holding up a deploy.
const gitTimeout = 5 * time.Second

// Commit returns the commit of the first of the paths that is in a git working
// tree. It is dirty if any of them differs from it, or lies outside that tree.
// Paths that are not on disk, such as URLs, do not count.
func Commit(ctx context.Context, paths []string) history.Commit {
	root, inside, outside := workingTree(paths)
	if root == "" {
		return history.Commit{}
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	status, err := git(ctx, root, append([]string{"status", "--porcelain=v2", "--branch", "--untracked-files=normal", "--"}, inside...)...)
	if err != nil {
		return history.Commit{}
	}
	commit := history.Commit{Dirty: outside}
	for line := range strings.SplitSeq(status, "\n") {
		if id, found := strings.CutPrefix(line, "# branch.oid "); found {
			commit.ID = id
		}
		commit.Dirty = commit.Dirty || !strings.HasPrefix(line, "#")
	}
	if commit.ID == "(initial)" {
		return history.Commit{}
	}
	if !commit.Dirty && hasKustomization(inside) {
		// Its bases may be anywhere in the tree.
		_, err := git(ctx, root, "diff", "--quiet", "--no-ext-diff", "HEAD")
		commit.Dirty = err != nil
	}
	remote, _ := git(ctx, root, "config", "--get", "remote.origin.url")
	commit.Repository = WithoutCredentials(remote)
	return commit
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
