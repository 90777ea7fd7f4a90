package file

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/values"
)

// Vars are the variables that one place of the file sets.
type Vars map[string]Variable

// Variable is any YAML value, as a tree of package values. Variables in it stay as they are written.
type Variable struct {
	tree any
	line int
}

func (v *Variable) decode(d *decoder, node *yaml.Node, _ string) {
	tree, err := values.TreeOf(node)
	if mistake, failed := errors.AsType[*values.LineError](err); failed {
		d.mistakes.Addf(mistake.Line, "%s", mistake.Problem)
	}
	*v = Variable{tree, node.Line}
}

func (*Variable) schema() *schema { return &schema{} }

func (v Vars) tree() map[string]any {
	tree := map[string]any{}
	for name, variable := range v {
		tree[name] = variable.tree
	}
	return tree
}

var varName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

func (f *File) checkVarNames(vars Vars) {
	for name, variable := range vars {
		if err := checkVarName(name); err != nil {
			f.Addf(variable.line, "%v", err)
		}
	}
}

func checkVarName(name string) error {
	if name == "environment" || name == "context" {
		return fmt.Errorf("the variable %s is built in, and cannot be set", name)
	} else if !varName.MatchString(name) {
		return fmt.Errorf("%q is no name for a variable: use letters, digits, _, . and -", name)
	}
	return nil
}

// lookup follows a name's dots into maps. A key may have dots of its own.
func lookup(tree map[string]any, name string) (value any, found bool) {
	value, found = tree[name]
	for i := len(name) - 1; i > 0 && !found; i-- {
		if inner, isMap := tree[name[:i]].(map[string]any); isMap && name[i] == '.' {
			value, found = lookup(inner, name[i+1:])
		}
	}
	return value, found
}

// assign returns a tree that sets only the variable that lookup would find by this name in known.
func assign(known map[string]any, name string, value any) map[string]any {
	key, rest, nested := strings.Cut(name, ".")
	if _, whole := known[name]; whole || !nested {
		return map[string]any{name: value}
	}
	inner, _ := known[key].(map[string]any)
	return map[string]any{key: assign(inner, rest, value)}
}

// namesNear returns the names in the innermost map that a name leads to.
func namesNear(tree map[string]any, name string) []string {
	key, rest, nested := strings.Cut(name, ".")
	inner, isMap := tree[key].(map[string]any)
	if !nested || !isMap {
		return slices.Collect(maps.Keys(tree))
	}
	names := namesNear(inner, rest)
	for i := range names {
		names[i] = key + "." + names[i]
	}
	return names
}
