package values

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"text/template"

	"github.com/deployer/deployer/internal/budget"
	"github.com/deployer/deployer/internal/manifest/syntax"
)

// functions are Sprig's, and those that helmfile adds. Its toYaml ends in a newline, unlike Helm's.
func (r *run) functions() template.FuncMap {
	all := maps.Clone(budget.Sprig())
	maps.Copy(all, template.FuncMap{
		"get": get, "getOrNil": getOrNil, "sprigGet": all["get"], "setValueAtPath": setValueAtPath,
		"required": required, "requiredEnv": requiredEnv, "toYaml": syntax.Format, "fromYaml": fromYAML,
		"include": r.include, "tpl": r.tpl,
		"readFile": r.readFile, "readDir": r.readDir,
		"readDirEntries":   func(name string) ([]fs.DirEntry, error) { return os.ReadDir(r.path(name)) },
		"isFile":           func(name string) (bool, error) { return r.exists(name, false) },
		"isDir":            func(name string) (bool, error) { return r.exists(name, true) },
		"fetchSecretValue": r.fetch, "expandSecretRefs": r.fetch,
		"exec": refuseProgram, "envExec": refuseProgram,
	})
	return all
}

func refuseProgram(...any) (string, error) {
	return "", errors.New("a template may not run a program; run it beforehand, and read its output with readFile or requiredEnv")
}

// get takes a path with dots, perhaps a default, and the map or struct to look in.
func get(path string, arguments ...any) (any, error) {
	if len(arguments) != 1 && len(arguments) != 2 {
		return nil, errors.New("expected a path, an optional default, and a map")
	}
	value := arguments[len(arguments)-1]
	if path == "" {
		return value, nil
	}
	for key := range strings.SplitSeq(path, ".") {
		var next reflect.Value
		switch in := reflect.ValueOf(value); in.Kind() {
		case reflect.Map:
			next = in.MapIndex(reflect.ValueOf(key))
		case reflect.Struct:
			next = in.FieldByName(key)
		default:
			return nil, fmt.Errorf("%s: what should hold %q is not a map", path, key)
		}
		if !next.IsValid() && len(arguments) == 2 {
			return arguments[0], nil
		} else if !next.IsValid() {
			return nil, fmt.Errorf("%s: there is no key %q", path, key)
		}
		value = next.Interface()
	}
	return value, nil
}

func getOrNil(path string, in any) any {
	value, _ := get(path, in)
	return value
}

func setValueAtPath(path string, value any, in map[string]any) (map[string]any, error) {
	last := strings.LastIndex(path, ".")
	parent, isMap := getOrNil(path[:max(last, 0)], in).(map[string]any)
	if !isMap {
		return nil, fmt.Errorf("%s: there is no map to set it in", path)
	}
	parent[path[last+1:]] = value
	return in, nil
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, errors.New(message)
	}
	return value, nil
}

func requiredEnv(name string) (any, error) {
	return required("the environment variable "+name+" is not set", os.Getenv(name))
}

func fromYAML(text string) (any, error) {
	roots, err := parseDocuments([]byte(text))
	if len(roots) == 0 {
		return nil, err
	}
	tree, err := TreeOf(roots[0])
	return Reveal(tree, Plain), err
}

func (r *run) readFile(name string) (string, error) {
	content, err := ReadFile(r.path(name))
	return string(content), err
}

// readDir returns the files of a folder, each with the folder's name before it.
func (r *run) readDir(name string) (files []string, _ error) {
	entries, err := os.ReadDir(r.path(name))
	for _, entry := range entries {
		if !entry.IsDir() {
			files = append(files, filepath.Join(name, entry.Name()))
		}
	}
	return files, err
}

func (r *run) exists(name string, asDir bool) (bool, error) {
	info, err := os.Stat(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.IsDir() == asDir, err
}

// fetch resolves the references in a text or a map.
func (r *run) fetch(value any) (any, error) {
	resolved, err := r.loader.Resolve(r.ctx, value, r.of.Dir, nil)
	r.fetched = append(r.fetched, SecretLeaves(resolved)...)
	return Reveal(resolved, r.view), err
}
