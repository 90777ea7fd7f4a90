package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// Changes selects changes.
type Changes predicate[change]

type change struct {
	op               string
	newObj, existing *resources.Object
}

// ParseChanges reads the JSON of --diff-filter. It returns nil for empty text.
func ParseChanges(text string) (Changes, error) {
	if text == "" {
		return nil, nil
	}
	test, err := parseNode([]byte(text), changeLeaf, 1)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", option.DiffFilter, err)
	}
	return Changes(test), nil
}

// Matches reports whether the filter selects a change, whose op is create (or add),
// update, delete, keep, exists or noop. Either object may be nil. A nil filter selects all.
func (f Changes) Matches(op string, newObj, existing *resources.Object) bool {
	if op == "create" {
		op = "add"
	}
	return f == nil || f(change{op: op, newObj: newObj, existing: existing})
}

func changeLeaf(key string, value []byte) (predicate[change], error) {
	switch strings.ToLower(key) {
	case "ops":
		return parseOps(value)
	case "newresource":
		test, err := parseFields(value)
		return func(c change) bool { return c.newObj != nil && test(c.newObj) }, err
	case "existingresource":
		test, err := parseFields(value)
		return func(c change) bool { return c.existing != nil && test(c.existing) }, err
	}
	return nil, fmt.Errorf("unknown key %q: expected and, or, not, ops, newResource or existingResource", key)
}

func parseOps(value []byte) (predicate[change], error) {
	var ops []string
	if err := json.Unmarshal(value, &ops); err != nil || len(ops) == 0 {
		return nil, errors.New(`"ops" needs a list of at least one operation`)
	}
	known := []string{"add", "update", "delete", "keep", "exists", "noop"}
	for _, op := range ops {
		if !slices.Contains(known, op) {
			return nil, fmt.Errorf("unknown operation %q: expected one of %s", op, strings.Join(known, ", "))
		}
	}
	return func(c change) bool { return slices.Contains(ops, c.op) }, nil
}
