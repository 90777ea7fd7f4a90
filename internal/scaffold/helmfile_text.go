package scaffold

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/scaffold/internal/helmfile"
)

// withheld stands for a text that may be secret, where the key cannot be left out.
const withheld = "todo"

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	builtIn      = regexp.MustCompile(`^(environment|context)(\.|$)`)
)

func hasName(v *helmfile.Variable) bool {
	return v.Action != "" || variableName.MatchString(v.Name) && !builtIn.MatchString(v.Name)
}

// mustWithhold is also true of a value with a private variable that the project file cannot name.
func mustWithhold(n *helmfile.Node) bool {
	return n.Withheld || slices.ContainsFunc(n.Variables(), func(v *helmfile.Variable) bool { return v.Private && !hasName(v) })
}

// nameOf returns a variable's name in the project. An environment variable is a text unless YAML is to read it.
func (e *environment) nameOf(v *helmfile.Variable, asText bool) string {
	if v.Action == "" {
		return v.Name
	}
	name, action := v.Name, "{{ "+v.Action+" | quote }}"
	if !asText {
		name, action = v.Name+"_typed", "{{ "+v.Action+" }}"
	}
	e.fromEnv[name] = action
	return "fromEnv." + name
}

// text returns a value as the project file writes it, with variables where the helmfile had them.
func (e *environment) text(n *helmfile.Node) string {
	switch {
	case n == nil || n.Value == nil && n.Whole == nil:
		return ""
	case mustWithhold(n):
		return withheld
	}
	return n.Text(literal, func(v *helmfile.Variable) string {
		if !hasName(v) {
			return literal(fmt.Sprint(v.Value))
		}
		return "${" + e.nameOf(v, true) + "}"
	})
}

// scalar is text for a place that has types, where the value is want.
func (e *environment) scalar(n *helmfile.Node, want any) any {
	_, isText := want.(string)
	switch v := n.Whole; {
	case v != nil && hasName(v) && (v.Private || reflect.DeepEqual(v.Value, want)):
		return "${" + e.nameOf(v, isText) + "}"
	case v == nil && (isText && want == n.Value || slices.ContainsFunc(n.Variables(), isPrivate)):
		return e.text(n)
	case isText:
		return literal(want.(string))
	}
	return want
}

func isPrivate(v *helmfile.Variable) bool { return v.Private }

// mapTree copies a value without what is withheld.
func mapTree(n *helmfile.Node, leaf func(*helmfile.Node) any) any {
	if n.Whole != nil {
		return leaf(n)
	}
	switch value := n.Value.(type) {
	case map[string]any:
		content := map[string]any{}
		for key := range value {
			if !mustWithhold(n.At(key)) {
				content[key] = mapTree(n.At(key), leaf)
			}
		}
		return content
	case []any:
		list := []any{}
		for _, item := range n.Items() {
			if !mustWithhold(item) {
				list = append(list, mapTree(item, leaf))
			}
		}
		return list
	}
	return leaf(n)
}

func (e *environment) tree(n *helmfile.Node) any {
	return mapTree(n, func(n *helmfile.Node) any { return e.scalar(n, n.Value) })
}

// relocate returns a path of a helmfile, which is written with variables, as seen from the project file.
func (c *conversion) relocate(s *helmfile.State, actual, written string) string {
	if strings.Contains(actual, "://") {
		return withoutLogin(written)
	} else if filepath.IsAbs(actual) && strings.HasPrefix(written, "${") {
		return written
	}
	from, _ := filepath.Abs(filepath.Dir(c.path))
	path, _ := filepath.Abs(s.Locate(written))
	if relative, err := filepath.Rel(from, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// filesAt returns the entries of values or varsFiles for one path, which may be a pattern.
func (c *conversion) filesAt(s *helmfile.State, actual, written string, optional bool) (entries []any) {
	if matches, _ := filepath.Glob(s.Locate(actual)); strings.ContainsAny(actual, "*?[") && !strings.Contains(actual, "://") && written == literal(actual) {
		c.note("the pattern %s became the files that it matches now", actual)
		for _, match := range matches {
			match, _ = filepath.Abs(match)
			entries = append(entries, c.relocate(s, match, literal(match)))
		}
		return entries
	}
	if optional {
		return []any{map[string]any{"path": c.relocate(s, actual, written), "optional": true}}
	}
	return []any{c.relocate(s, actual, written)}
}

var login = regexp.MustCompile(`//[^/]*@`)

func withoutLogin(address string) string { return login.ReplaceAllString(address, "//") }

func describe(v *helmfile.Variable) string {
	switch {
	case v.Action != "":
		return "the environment variable " + v.Name
	case v.Value == nil:
		return "a call of " + v.Name
	}
	return "the variable " + v.Name
}

// settled tells of a choice that the helmfile's template made, and that the project does not make again.
func settled(what string, v *helmfile.Variable) string {
	return fmt.Sprintf("%s: the helmfile chose by %s, and the project keeps today's choice", what, describe(v))
}
