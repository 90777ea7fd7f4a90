package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
)

// Path returns a path of the file as seen from the working directory. A URL stays as it is.
func (f *File) Path(path Text) string {
	if path.Value == "" || isURL(path.Value) || filepath.IsAbs(path.Value) {
		return path.Value
	}
	joined := filepath.Join(filepath.Dir(f.path), path.Value)
	if joined == "-" {
		return "./-" // a file of that name, and never stdin
	}
	return joined
}

func isURL(path string) bool { return strings.Contains(path, "://") }

// ChartRef returns an app's chart, and whether that is a path. As in Helm, a
// name is a path if it exists or can be nothing else.
func (f *File) ChartRef(app App) (ref string, local bool) {
	name := app.Chart.Value
	if name == "" || isURL(name) || app.Repo.Value != "" {
		return name, false
	}
	path := f.Path(app.Chart)
	_, err := os.Stat(path)
	if err != nil && strings.Count(name, "/") == 1 && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".tgz") {
		return name, false
	}
	return path, true
}

// CheckPaths notes the files of an app that are missing.
func (f *File) CheckPaths(app App) {
	paths := slices.Concat(app.Files, app.Values, []Text{app.Kustomize, app.Keyring})
	if _, local := f.ChartRef(app); local {
		paths = append(paths, app.Chart)
	}
	for _, patch := range app.Patches {
		paths = append(paths, patch.Path)
	}
	for _, path := range paths {
		switch {
		case path.Line == 0 || path.Unresolved || isURL(path.Value):
		case path.Value == "":
			f.Addf(path.Line, "the path is empty")
		default:
			f.checkPath(path)
		}
	}
}

func (f *File) checkPath(path Text) {
	switch _, err := os.Stat(f.Path(path)); {
	case err == nil:
	case !errors.Is(err, fs.ErrNotExist):
		f.Addf(path.Line, "%v", err)
	default:
		if near := f.nearestPath(filepath.Clean(path.Value)); near != "" {
			f.Addf(path.Line, "%s does not exist; did you mean %q?", path.Value, near)
		} else {
			f.Addf(path.Line, "%s does not exist", path.Value)
		}
	}
}

// nearestPath returns an existing path whose parts are each near those of the given one, or nothing.
func (f *File) nearestPath(path string) string {
	folder := filepath.Dir(path)
	if _, err := os.Stat(f.Path(Text{Value: path})); err == nil || folder == path {
		return path
	}
	if folder = f.nearestPath(folder); folder == "" {
		return ""
	}
	entries, _ := os.ReadDir(f.Path(Text{Value: folder}))
	if near := nearest(filepath.Base(path), lists.Map(entries, fs.DirEntry.Name)); near != "" {
		return filepath.Join(folder, near)
	}
	return ""
}
