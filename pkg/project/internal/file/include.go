package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
)

// include adds the apps of the files that the project includes. A file that is missed would have its apps
// deleted, so a pattern that matches nothing is a mistake, as is a folder that cannot be read.
func (f *File) include() {
	for _, pattern := range f.Include {
		if pattern.Unresolved || strings.Contains(pattern.Value, "**") {
			f.Addf(pattern.Line, "include takes paths with *, ? and [], but neither variables nor **")
			continue
		}
		start, rest := f.Dir(pattern.Line), filepath.Clean(pattern.Value)
		if filepath.IsAbs(rest) {
			start = filepath.VolumeName(rest) + string(filepath.Separator)
			rest = rest[len(start):]
		}
		paths, err := glob(start, strings.Split(rest, string(filepath.Separator)))
		switch {
		case err != nil:
			f.Addf(pattern.Line, "%s: %v", pattern.Value, err)
		case len(paths) == 0 && (strings.ContainsAny(rest, wildcards) || f.checkPath(pattern)):
			f.Addf(pattern.Line, "%s matches no file", pattern.Value)
		}
		for _, path := range paths {
			var included Included
			if slices.ContainsFunc(f.files, func(read source) bool { return filepath.Clean(read.path) == path }) {
				continue
			} else if _, err := f.readInto(path, &included); err != nil {
				f.Addf(pattern.Line, "%v", err)
			}
			f.Apps = append(f.Apps, included.Apps...)
		}
	}
}

const wildcards = "*?["

// glob is filepath.Glob, which hides the errors of reading.
func glob(dir string, parts []string) (paths []string, _ error) {
	if len(parts) == 0 {
		_, err := os.Lstat(dir)
		return []string{dir}, err
	}
	names := parts[:1]
	if strings.ContainsAny(parts[0], wildcards) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, unlessAbsent(err)
		}
		names = nil
		for _, entry := range entries {
			if matches, err := filepath.Match(parts[0], entry.Name()); err != nil {
				return nil, err
			} else if matches && (parts[0][0] == '.' || entry.Name()[0] != '.') {
				names = append(names, entry.Name())
			}
		}
	}
	for _, name := range names {
		found, err := glob(filepath.Join(dir, name), parts[1:])
		if err == nil {
			paths = append(paths, found...)
		} else if unlessAbsent(err) != nil {
			return nil, err
		}
	}
	return paths, nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}
