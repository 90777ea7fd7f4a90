package config

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// path names fields of an object, in kapp's notation.
type path []step

type stepKind int

const (
	byKey stepKind = iota
	byRegex
	byIndex
	everyIndex
)

// step is one element of a path.
type step struct {
	kind  stepKind
	key   string
	regex *regexp.Regexp
	index int64
}

// writtenStep is a step other than a plain key, as a Config spells it.
type writtenStep struct {
	Index      *int64  `json:"index,omitempty"`
	AllIndexes bool    `json:"allIndexes,omitempty"`
	Regex      *string `json:"regex,omitempty"`
}

const stepForms = "must be a key in quotes, {index: N}, {allIndexes: true} or {regex: EXPRESSION}"

func (s *step) decode(data any, at place) {
	if key, ok := data.(string); ok {
		s.key = key
		return
	}
	var written writtenStep
	if content, ok := data.(map[string]any); ok {
		decodeStruct(content, reflect.ValueOf(&written).Elem(), at)
	}
	switch {
	case countSet(written) != 1:
		at.errorf(stepForms)
	case written.AllIndexes:
		s.kind = everyIndex
	case written.Regex != nil:
		regex, err := regexp.Compile(*written.Regex)
		if err != nil {
			at.errorf("%w", err)
		}
		s.kind, s.regex = byRegex, regex
	case *written.Index < 0:
		at.errorf("an index cannot be negative")
	default:
		s.kind, s.index = byIndex, *written.Index
	}
}

// countSet counts the fields of a struct that are not zero.
func countSet[T writtenStep | matcher](choice T) int {
	count := 0
	for _, field := range reflect.ValueOf(choice).Fields() {
		if !field.IsZero() {
			count++
		}
	}
	return count
}

// MarshalJSON writes the step as a Config spells it.
func (s step) MarshalJSON() ([]byte, error) {
	switch s.kind {
	case byRegex:
		return json.Marshal(writtenStep{Regex: new(s.regex.String())})
	case byIndex:
		return json.Marshal(writtenStep{Index: &s.index})
	case everyIndex:
		return json.Marshal(writtenStep{AllIndexes: true})
	default:
		return json.Marshal(s.key)
	}
}

func (s step) inList() bool { return s.kind == byIndex || s.kind == everyIndex }

func (s step) selects(index int) bool { return s.kind == everyIndex || s.index == int64(index) }

func (p path) hasIndex() bool { return slices.ContainsFunc(p, step.inList) }

func (p path) require(at place) {
	if len(p) == 0 {
		at.errorf("needs a path")
	}
}

func (p path) forbidRegex(at place) {
	if slices.ContainsFunc(p, func(s step) bool { return s.kind == byRegex }) {
		at.errorf("only a rebase rule's path may hold a regex")
	}
}

func (p path) requireKeyLast(at place) {
	if len(p) > 0 && p[len(p)-1].inList() {
		at.errorf("the path cannot end in an index")
	}
}

// dotted makes a built-in path from text such as "spec.volumes[].secret".
func dotted(text string) path {
	p := make(path, 0, strings.Count(text, ".")+strings.Count(text, "[]")+1)
	for part := range strings.SplitSeq(text, ".") {
		key, isList := strings.CutSuffix(part, "[]")
		p = append(p, step{key: key})
		if isList {
			p = append(p, step{kind: everyIndex})
		}
	}
	return p
}

// keysUnder makes a built-in path for each key of one map. Keys may hold dots.
func keysUnder(parent string, keys ...string) []path {
	paths := make([]path, len(keys))
	for i, key := range keys {
		paths[i] = append(dotted(parent), step{key: key})
	}
	return paths
}

// keysLike makes a built-in path for the keys of one map that match.
func keysLike(parent, regex string) []path {
	return []path{append(dotted(parent), step{kind: byRegex, regex: regexp.MustCompile(regex)})}
}
