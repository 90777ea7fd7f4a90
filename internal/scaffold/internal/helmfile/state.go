// Package helmfile runs the helmfile program, and reads what it makes of a helmfile.
package helmfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/manifest/syntax"
)

const maxBytes = 16 << 20

// State is one helmfile in one environment, as `helmfile build` prints it. Rest holds the keys that have no field.
type State struct {
	Filepath           string                 `yaml:"filepath"`
	Namespace          string                 `yaml:"namespace"`
	KubeContext        string                 `yaml:"kubeContext"`
	MissingFileHandler string                 `yaml:"missingFileHandler"`
	Bases              []string               `yaml:"bases"`
	Environments       map[string]Environment `yaml:"environments"`
	Defaults           struct {
		Settings `yaml:",inline"`
		Rest     map[string]any `yaml:",inline"`
	} `yaml:"helmDefaults"`
	Repositories []Repository `yaml:"repositories"`
	Releases     []*Release   `yaml:"releases"`
	// Nested are the helmfiles that run before this one. Each has a State of its own.
	Nested []struct {
		Path string `yaml:"path"`
	} `yaml:"helmfiles"`
	// Values are the variables of all environments as they were written, and Variables all of this one, merged.
	Values    []any          `yaml:"values"`
	Variables map[string]any `yaml:"renderedvalues"`
	Rest      map[string]any `yaml:",inline"`

	// Path is the helmfile, to whose folder its paths are relative.
	Path string `yaml:"-"`
	// Root is for asking where the state's values come from.
	Root *Node `yaml:"-"`

	// parent is the helmfile that has this one in Nested, at that index.
	parent *State
	index  int
}

// Environment is the settings of one. [Layers] gives its variables.
type Environment struct {
	KubeContext        string `yaml:"kubeContext"`
	MissingFileHandler string `yaml:"missingFileHandler"`
	MergeStrategy      string `yaml:"mergeStrategy"`
}

// Repository is a chart repository or a registry.
type Repository struct {
	Name      string         `yaml:"name"`
	URL       string         `yaml:"url"`
	OCI       bool           `yaml:"oci"`
	PlainHTTP bool           `yaml:"plainHttp"`
	Verify    bool           `yaml:"verify"`
	Keyring   string         `yaml:"keyring"`
	Rest      map[string]any `yaml:",inline"`
}

// Settings stand in helmDefaults and in a release.
type Settings struct {
	KubeContext       string `yaml:"kubeContext"`
	CreateNamespace   *bool  `yaml:"createNamespace"`
	Atomic            *bool  `yaml:"atomic"`
	RollbackOnFailure *bool  `yaml:"rollbackOnFailure"`
	Wait              *bool  `yaml:"wait"`
	Timeout           *int   `yaml:"timeout"`
	HistoryMax        *int   `yaml:"historyMax"`
	Verify            *bool  `yaml:"verify"`
	Keyring           string `yaml:"keyring"`
	PlainHTTP         bool   `yaml:"plainHttp"`
	SkipCRDs          bool   `yaml:"skipCRDs"`
	SkipSchema        bool   `yaml:"skipSchemaValidation"`
}

// Release is one release. Its namespace and context are those that count, wherever they were given.
type Release struct {
	Name               string            `yaml:"name"`
	Namespace          string            `yaml:"namespace"`
	Chart              string            `yaml:"chart"`
	Version            string            `yaml:"version"`
	Installed          *bool             `yaml:"installed"`
	Condition          string            `yaml:"condition"`
	Needs              []string          `yaml:"needs"`
	Labels             map[string]string `yaml:"labels"`
	MissingFileHandler string            `yaml:"missingFileHandler"`
	ValuesPathPrefix   string            `yaml:"valuesPathPrefix"`
	Settings           `yaml:",inline"`
	Rest               map[string]any `yaml:",inline"`

	// Each item of these four is a path, or the content itself.
	Values       []any `yaml:"values"`
	Secrets      []any `yaml:"secrets"`
	MergePatches []any `yaml:"strategicMergePatches"`
	JSONPatches  []any `yaml:"jsonPatches"`

	Set       []Set `yaml:"set"`
	SetString []Set `yaml:"setString"`

	State *State `yaml:"-"`
	Node  *Node  `yaml:"-"`
}

// Set is one of Helm's --set flags.
type Set struct {
	Name   string   `yaml:"name"`
	Value  string   `yaml:"value"`
	Values []string `yaml:"values"`
	File   string   `yaml:"file"`
}

// Enabled reports whether helmfile installs the release.
func (r *Release) Enabled() bool {
	on, _, _ := unstructured.NestedFieldNoCopy(r.State.Variables, strings.Split(r.Condition, ".")...)
	return *cmp.Or(r.Installed, new(true)) && on != false && !strings.EqualFold(r.Condition, "false")
}

// Context returns the release's context in an environment, which may be empty, and the node that gives it.
func (r *Release) Context(environment string) (string, *Node) {
	s := r.State
	switch {
	case s.KubeContext != "":
		return s.KubeContext, s.Root.At("kubeContext")
	case r.KubeContext != "":
		return r.KubeContext, r.Node.At("kubeContext")
	case s.Environments[environment].KubeContext != "":
		return s.Environments[environment].KubeContext, s.Root.At("environments", environment, "kubeContext")
	}
	return s.Defaults.KubeContext, s.Root.At("helmDefaults", "kubeContext")
}

// Locate returns one of the state's paths as seen from the working directory.
func (s *State) Locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.Path), path)
}

var (
	sourceComment = regexp.MustCompile(`(?m)^#  Source: (.+?)\r?$`)
	builtKey      = regexp.MustCompile(`(?m)^(filepath|renderedvalues):`)
)

// IsBuilt reports whether a file holds what `helmfile build` printed, and so is no helmfile.
func IsBuilt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.IsDir() {
		return false
	} else if !info.Mode().IsRegular() {
		return true // a pipe, which can be read only once
	}
	text, _ := readAll(file)
	return builtKey.Match(text)
}

func readAll(input io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(input, maxBytes+1))
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	return syntax.AsUTF8(text), err
}

// Read reads what `helmfile build` printed. The states are in the order in which helmfile runs them.
func Read(input io.Reader) ([]*State, error) {
	text, err := readAll(input)
	if err != nil {
		return nil, err
	}
	documents, err := syntax.Documents(text)
	if err != nil {
		return nil, err
	}
	var states []*State
	sources := sourceComment.FindAllSubmatch(text, -1)
	for _, document := range documents {
		var s *State
		var content any
		if err := cmp.Or(document.Decode(&s), document.Decode(&content)); err != nil {
			return nil, err
		}
		// The comment has the whole path, which means nothing on another machine.
		if s.Path, s.Root = s.Filepath, newNode(content); len(states) < len(sources) {
			if _, err := os.Stat(string(sources[len(states)][1])); err == nil {
				s.Path = string(sources[len(states)][1])
			}
		}
		for i, r := range s.Releases {
			if r != nil {
				r.State, r.Node, r.Namespace = s, s.Root.At("releases", i), cmp.Or(s.Namespace, r.Namespace)
			}
		}
		s.Releases = slices.DeleteFunc(s.Releases, func(r *Release) bool { return r == nil })
		states = append(states, s)
	}
	if len(Releases(states)) == 0 {
		return nil, errors.New("it has no releases")
	}
	findParents(states)
	return states, nil
}

// findParents goes backwards, since a helmfile comes after those that it nests, and may nest one twice.
func findParents(states []*State) {
	for last, parent := range states {
		for index, nested := range slices.Backward(parent.Nested) {
			for _, s := range slices.Backward(states[:last]) {
				if s.parent == nil && (s.Path == parent.Locate(nested.Path) || s.Filepath == nested.Path) {
					s.parent, s.index = parent, index
					break
				}
			}
		}
	}
}

// Releases returns those of all states.
func Releases(states []*State) (all []*Release) {
	for _, s := range states {
		all = append(all, s.Releases...)
	}
	return all
}
