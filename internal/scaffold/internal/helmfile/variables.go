package helmfile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
)

// Layer is an entry of a list of variables: a path, which may be a pattern, or a map.
type Layer struct {
	*Node
	State    *State
	Optional bool
}

// Layers returns where the states take an environment's variables from. Later ones win.
func Layers(states []*State, environment string) (layers []Layer) {
	list := func(s *State, n *Node, handler string) []Layer {
		return lists.Map(n.Items(), func(item *Node) Layer { return Layer{item, s, IsOptional(handler)} })
	}
	for _, s := range states {
		e, at := s.Environments[environment], s.Root.At("environments", environment)
		own := list(s, at.At("values"), e.MissingFileHandler)
		if e.MergeStrategy == "fallback" {
			slices.Reverse(own)
		}
		layers = slices.Concat(layers, list(s, s.Root.At("values"), ""), own, list(s, at.At("secrets"), e.MissingFileHandler))
		for ; s.parent != nil; s = s.parent {
			layers = append(layers, list(s.parent, s.parent.Root.At("helmfiles", s.index, "values"), "")...)
		}
	}
	return layers
}

// IsOptional reads a missingFileHandler.
func IsOptional(handler string) bool { return handler != "" && handler != "Error" }

// written returns what the layer says in plain text: no template has run, and nothing is decrypted.
func (l Layer) written() (contents []*Node) {
	path, isPath := l.Value.(string)
	if !isPath {
		return []*Node{l.Node}
	}
	matches, _ := filepath.Glob(l.State.Locate(path))
	for _, match := range matches {
		var content any
		text, _ := os.ReadFile(match)
		if strings.HasSuffix(match, ".gotmpl") {
			text = action.ReplaceAll(text, nil)
		}
		if yaml.Unmarshal(text, &content) == nil {
			contents = append(contents, newNode(content))
		}
	}
	return contents
}

// variablesOf returns each scalar and each list among the states' variables.
func variablesOf(states []*State, environment string) (all []*Variable) {
	var written []*Node
	for _, layer := range Layers(states, environment) {
		written = append(written, layer.written()...)
	}
	var add func(n *Node, path []string, written []*Node)
	add = func(n *Node, path []string, written []*Node) {
		if _, isMap := n.Value.(map[string]any); isMap {
			for key, child := range n.children {
				var below []*Node
				for _, w := range written {
					below = append(below, w.At(key))
				}
				add(child, append(slices.Clip(path), key), below)
			}
		} else if n.Value != nil && n.Value != "" {
			public := slices.ContainsFunc(written, func(w *Node) bool { return w != nil && reflect.DeepEqual(w.Value, n.Value) })
			all = append(all, &Variable{Name: strings.Join(path, "."), Value: n.Value, Private: !public, path: path})
		}
	}
	for _, s := range states {
		add(newNode(s.Variables), nil, written)
	}
	slices.SortFunc(all, func(a, b *Variable) int {
		return strings.Compare(fmt.Sprint(a.Name, " ", a.Value), fmt.Sprint(b.Name, " ", b.Value))
	})
	return slices.CompactFunc(all, func(a, b *Variable) bool { return a.Name == b.Name && reflect.DeepEqual(a.Value, b.Value) })
}

// isNamedIn reports whether a template names the variable, or a map that holds it.
func (v *Variable) isNamedIn(actions string) bool {
	for i := range v.path {
		if names(actions, strings.Join(v.path[:i+1], ".")) {
			return true
		}
	}
	return false
}

func names(actions, name string) bool {
	return strings.Contains(actions, name) && regexp.MustCompile(`[."]`+regexp.QuoteMeta(name)+`([^\w.]|$)`).MatchString(actions)
}

// findWholeMaps finds the maps of variables that a template has copied into a release's values, as with toYaml.
func (s *State) findWholeMaps(actions string) {
	newNode(s.Variables).Walk(func(path []string, variable *Node) {
		name := strings.Join(path, ".")
		if content, _ := variable.Value.(map[string]any); len(content) == 0 || len(path) == 0 || !names(actions, name) {
			return
		}
		for _, r := range s.Releases {
			r.Node.At("values").Walk(func(_ []string, n *Node) {
				if n.Whole == nil && reflect.DeepEqual(n.Value, variable.Value) {
					n.Whole, n.children = &Variable{Name: name, Value: n.Value, Private: true}, nil
				}
			})
		}
	})
}

var (
	readsEnv = regexp.MustCompile(`\b(env|requiredEnv) +"(\w+)"|"(\w+)" *\| *(env|requiredEnv)\b`)
	// standsAlone matches an action that gives an environment variable or a default, and needs nothing else.
	standsAlone = regexp.MustCompile(`^(?:env|requiredEnv|default|true|false|[\d.]+|"[^"]*"|[ |()])+$`)
	defaultOf   = regexp.MustCompile(`\bdefault +(?:"([^"]*)"|([\w.]+))`)
	quotes      = regexp.MustCompile(`\s*\|\s*(s?quote|toYaml|toJson)$`)
)

// environmentVariables returns those that the actions read by name.
func environmentVariables(actions []string) (all []*Variable) {
	for _, text := range actions {
		for _, call := range readsEnv.FindAllStringSubmatch(text, -1) {
			name, how := call[2]+call[3], quotes.ReplaceAllString(text, "")
			i := slices.IndexFunc(all, func(v *Variable) bool { return v.Name == name })
			if i < 0 {
				i, all = len(all), append(all, &Variable{Name: name, Value: os.Getenv(name), Private: true})
			}
			if function := call[1] + call[4]; !standsAlone.MatchString(how) {
				how = fmt.Sprintf("%s %q", function, name)
			} else if function == "env" {
				all[i].addDefault(how)
			}
			if len(how) > len(all[i].Action) {
				all[i].Action = how
			}
		}
	}
	return all
}

func (v *Variable) addDefault(action string) {
	var text string
	if found := defaultOf.FindStringSubmatch(action); found != nil {
		text = found[1] + found[2]
	}
	if !slices.Contains(v.Defaults, text) {
		v.Defaults = append(v.Defaults, text)
	}
}
