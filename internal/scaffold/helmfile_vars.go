package scaffold

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/scaffold/internal/helmfile"
	"github.com/deployer/deployer/internal/values"
)

// addVariables gives the environment those of all its helmfiles. Where nested ones disagree, their apps get their own on top.
func (c *conversion) addVariables(e *environment) {
	if c.built && !slices.ContainsFunc(e.entries, func(one *entry) bool { return strings.Contains(fmt.Sprint(one.fields["values"]), ".gotmpl") }) {
		return
	}
	e.varsFiles, e.vars = c.varsOf(e, e.states, !c.built)
	var all map[string]any
	for _, s := range e.states {
		all = values.Merge(all, s.Variables)
	}
	for _, s := range e.states {
		if len(s.Releases) == 0 || reflect.DeepEqual(values.Merge(all, s.Variables), all) {
			continue
		}
		files, _ := c.varsOf(e, []*helmfile.State{s}, false)
		for _, one := range e.entries {
			if one.State == s {
				one.set("varsFiles", files)
			}
		}
	}
	if len(e.fromEnv) > 0 {
		text := "fromEnv:\n"
		for _, name := range slices.Sorted(maps.Keys(e.fromEnv)) {
			text += "  " + name + ": " + e.fromEnv[name] + "\n"
		}
		e.varsFiles = slices.Insert(e.varsFiles, 0, any(c.addFile("vars", e.name+"-env", ".yaml.gotmpl", []byte(text))))
	}
}

// varsOf keeps the helmfiles' files of variables. Their maps become files too, unless they may and can come last as vars.
func (c *conversion) varsOf(e *environment, states []*helmfile.State, mayBeVars bool) (files []any, vars map[string]any) {
	layers := helmfile.Layers(states, e.original)
	var pending []*helmfile.Node
	flush := func() {
		for _, n := range pending {
			files = append(files, c.addVarsFile(e, n))
		}
		pending = nil
	}
	for i, layer := range layers {
		// Nested helmfiles often name the same files.
		if slices.ContainsFunc(layers[i+1:], func(later helmfile.Layer) bool {
			return reflect.DeepEqual(layer.Value, later.Value) && layer.State.Locate(".") == later.State.Locate(".")
		}) {
			continue
		}
		layer.Walk(func(path []string, n *helmfile.Node) {
			if mustWithhold(n) {
				c.note("not carried over: the variables at %q of the environment %s, which may be secret", visiblePath(layer.Node, path), e.name)
			}
		})
		if path, isPath := layer.Value.(string); isPath {
			flush()
			files = append(files, c.filesAt(layer.State, path, e.text(layer.Node), layer.Optional)...)
		} else if _, isMap := layer.Value.(map[string]any); isMap {
			if pending = append(pending, layer.Node); !mayBeVars || !fitsVars(layer.Node) {
				flush()
			}
		}
	}
	for _, n := range pending {
		vars = values.Merge(vars, mapTree(n, func(n *helmfile.Node) any { return n.Value }).(map[string]any))
	}
	return files, vars
}

// fitsVars is false for a map with a name that `vars` cannot have, or with variables in its values.
func fitsVars(root *helmfile.Node) bool {
	fits := true
	root.Walk(func(path []string, n *helmfile.Node) {
		fits = fits && len(n.Variables()) == 0 && (len(path) != 1 || hasName(&helmfile.Variable{Name: path[0]}))
	})
	return fits
}

// addVarsFile writes a template if the map has variables in its values.
func (c *conversion) addVarsFile(e *environment, root *helmfile.Node) string {
	replacements := []string{"{{", `{{ "{{" }}`}
	text := string(encode(mapTree(root, func(n *helmfile.Node) any {
		if len(n.Variables()) == 0 {
			return n.Value
		}
		_, isText := n.Value.(string)
		action := n.Text(func(text string) string { return strconv.Quote(text) + " " }, func(v *helmfile.Variable) string {
			return fmt.Sprintf("(get %q .Values) ", e.nameOf(v, isText || n.Whole == nil))
		})
		if n.Whole == nil {
			action = `list ` + action + `| join "" `
		}
		placeholder := fmt.Sprintf("action-%d-to-come", len(replacements))
		replacements = append(replacements, placeholder, "{{ "+action+"| toJson }}")
		return placeholder
	})))
	if len(replacements) == 2 {
		return c.addFile("vars", e.name, ".yaml", []byte(text))
	}
	return c.addFile("vars", e.name, ".yaml.gotmpl", []byte(strings.NewReplacer(replacements...).Replace(text)))
}

// visiblePath ends before a key that may be secret.
func visiblePath(root *helmfile.Node, path []string) string {
	for i, key := range path {
		if root = root.At(key); root.SecretKey {
			return strings.Join(path[:i], ".")
		}
	}
	return strings.Join(path, ".")
}
