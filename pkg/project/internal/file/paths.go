package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/spelling"
)

// Path returns a path of the file as seen from the working directory. A URL stays as it is.
func (f *File) Path(path Text) string {
	if path.Value == "" || isURL(path.Value) || filepath.IsAbs(path.Value) {
		return path.Value
	}
	joined := filepath.Join(f.Dir(path.Line), path.Value)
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
	paths := slices.Concat(app.Files, []Text{app.Kustomize, app.Keyring})
	for _, entry := range f.ValuesOf(app) {
		paths = append(paths, entry.Path)
	}
	if _, local := f.ChartRef(app); local {
		paths = append(paths, app.Chart)
	}
	for _, patch := range app.Patches {
		paths = append(paths, patch.Path)
	}
	for _, path := range paths {
		if path.Line != 0 && !path.Unresolved && !isURL(path.Value) {
			f.checkPath(path)
		}
	}
}

// ValuesOf returns an app's values, less the optional files that do not exist.
func (f *File) ValuesOf(app App) []Values {
	return slices.DeleteFunc(slices.Clone(app.Values), func(entry Values) bool { return entry.Optional && f.isAbsent(entry.Path) })
}

// isAbsent is false for a file that only cannot be read, and for a link to nothing.
func (f *File) isAbsent(path Text) bool {
	_, err := os.Lstat(f.Path(path))
	return path.Value != "" && !isURL(path.Value) && err != nil && unlessAbsent(err) == nil
}

func (f *File) checkPath(path Text) (exists bool) {
	switch _, err := os.Stat(f.Path(path)); {
	case path.Value == "":
		f.Addf(path.Line, "the path is empty")
	case err == nil:
		return true
	case !errors.Is(err, fs.ErrNotExist):
		f.Addf(path.Line, "%v", err)
	default:
		if near := f.nearestPath(filepath.Clean(path.Value), path.Line); near != "" {
			f.Addf(path.Line, "%s does not exist; did you mean %q?", path.Value, near)
		} else {
			f.Addf(path.Line, "%s does not exist", path.Value)
		}
	}
	return false
}

// nearestPath returns an existing path whose parts are each near those of the given one, or nothing.
func (f *File) nearestPath(path string, line int) string {
	folder := filepath.Dir(path)
	if _, err := os.Stat(f.Path(Text{Value: path, Line: line})); err == nil || folder == path {
		return path
	}
	if folder = f.nearestPath(folder, line); folder == "" {
		return ""
	}
	entries, _ := os.ReadDir(f.Path(Text{Value: folder, Line: line}))
	if near := spelling.Nearest(filepath.Base(path), lists.Map(entries, fs.DirEntry.Name)); near != "" {
		return filepath.Join(folder, near)
	}
	return ""
}
