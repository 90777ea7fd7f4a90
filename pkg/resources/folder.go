package resources

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// walker finds the manifests in a folder. It follows symbolic links, and takes
// each file and folder once however many links lead to it.
type walker struct {
	files []string
	seen  map[string]bool
	fail  func(path string, err error)
}

// listFolder returns the manifest files below a folder, in path order.
func listFolder(ctx context.Context, folder string, fail func(path string, err error)) []string {
	w := walker{seen: map[string]bool{}, fail: fail}
	w.follow(ctx, folder)
	slices.SortFunc(w.files, func(a, b string) int {
		return strings.Compare(filepath.ToSlash(a), filepath.ToSlash(b))
	})
	return w.files
}

// follow visits a path that may be a link.
func (w *walker) follow(ctx context.Context, path string) {
	target, mode, err := resolveLinks(path)
	if err == nil {
		w.visit(ctx, path, target, mode)
	} else if isManifest(path) || len(w.seen) == 0 {
		w.fail(path, err)
	}
}

func (w *walker) visit(ctx context.Context, path, target string, mode fs.FileMode) {
	switch {
	case w.seen[target] || ctx.Err() != nil:
	case mode.IsDir():
		w.seen[target] = true
		w.descend(ctx, path, target)
	case mode.IsRegular() && isManifest(path):
		w.seen[target] = true
		w.files = append(w.files, path)
	}
}

func (w *walker) descend(ctx context.Context, folder, target string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		w.fail(folder, err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), ".."):
			// A mounted ConfigMap keeps its versions here, and links to the current files.
		case entry.Name() == ".sops.yaml":
			// It says how the files beside it are encrypted.
		case entry.Type()&fs.ModeSymlink != 0:
			w.follow(ctx, path)
		default:
			w.visit(ctx, path, filepath.Join(target, entry.Name()), entry.Type())
		}
	}
}

func resolveLinks(path string) (target string, mode fs.FileMode, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", 0, err
	}
	if target, err = filepath.Abs(path); err != nil {
		return "", 0, err
	}
	target, err = filepath.EvalSymlinks(target)
	return target, info.Mode(), err
}

func isManifest(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yml" || extension == ".yaml" || extension == ".json"
}
