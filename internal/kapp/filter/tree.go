package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxDepth bounds the nesting of a filter, each level of which is decoded anew.
const maxDepth = 100

type predicate[T any] func(T) bool

// leafParser reads a node whose key is none of "and", "or" and "not".
type leafParser[T any] func(key string, value []byte) (predicate[T], error)

// parseNode reads a JSON tree of "and", "or", "not" and leaves. It is strict,
// because a condition that is silently dropped widens a deploy or a delete.
func parseNode[T any](text []byte, leaf leafParser[T], depth int) (predicate[T], error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	key, value, err := onlyEntry(text)
	if err != nil {
		return nil, err
	}
	switch strings.ToLower(key) {
	case "not":
		test, err := parseNode(value, leaf, depth+1)
		return func(subject T) bool { return !test(subject) }, err
	case "and":
		tests, err := parseNodes(value, leaf, depth+1)
		return allOf(tests), err
	case "or":
		tests, err := parseNodes(value, leaf, depth+1)
		return anyOf(tests), err
	}
	return leaf(key, value)
}

func parseNodes[T any](text []byte, leaf leafParser[T], depth int) ([]predicate[T], error) {
	var nodes []json.RawMessage
	if err := json.Unmarshal(text, &nodes); err != nil || len(nodes) == 0 {
		return nil, errors.New(`"and" and "or" need a list of at least one node`)
	}
	tests := make([]predicate[T], len(nodes))
	for i, node := range nodes {
		var err error
		if tests[i], err = parseNode(node, leaf, depth); err != nil {
			return nil, err
		}
	}
	return tests, nil
}

func onlyEntry(text []byte) (key string, value []byte, err error) {
	var node map[string]json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &node)); ok {
		return "", nil, fmt.Errorf("invalid JSON: %w", syntax)
	}
	for key, value := range node {
		if len(node) == 1 && string(value) != "null" {
			return key, value, nil
		}
	}
	return "", nil, errors.New("each node must be a JSON object with exactly one key and its value")
}

func allOf[T any](tests []predicate[T]) predicate[T] {
	return func(subject T) bool {
		return !slices.ContainsFunc(tests, func(test predicate[T]) bool { return !test(subject) })
	}
}

func anyOf[T any](tests []predicate[T]) predicate[T] {
	return func(subject T) bool {
		return slices.ContainsFunc(tests, func(test predicate[T]) bool { return test(subject) })
	}
}
