package file

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/values"
)

// Vars are the variables that one place of the file sets, as a tree of package values. Variables in them stay as they are written.
type Vars map[string]any

func (v *Vars) decode(d *decoder, node *yaml.Node, key string) {
	if *v = (Vars{}); node.Kind != yaml.MappingNode {
		d.mistakes.Addf(node.Line, "%s must be a map", key)
		return
	}
	for _, e := range d.entries(node) {
		err := checkVarName(e.key.Value)
		if err != nil {
			d.mistakes.Addf(e.key.Line, "%v", err)
		}
		(*v)[e.key.Value], err = values.TreeOf(e.value)
		if mistake, failed := errors.AsType[*values.LineError](err); failed {
			d.mistakes.Addf(mistake.Line, "%s", mistake.Problem)
		}
	}
}

func (*Vars) schema() *schema { return &schema{Type: "object", Additional: &schema{}} }

var varName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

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
	return lists.Map(namesNear(inner, rest), func(name string) string { return key + "." + name })
}
