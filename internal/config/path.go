package config

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
)

// path names fields of an object, in kapp's notation.
type path []step

// step is one element of a path: a plain key, unless it has a selector.
type step struct {
	key string
	selector
	// regex is the selector's, compiled.
	regex *regexp.Regexp
}

// selector is a step other than a plain key, as a Config spells it.
type selector struct {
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
	if content, ok := data.(map[string]any); ok {
		decodeStruct(content, reflect.ValueOf(&s.selector).Elem(), at)
	}
	var err error
	switch {
	case countSet(s.selector) != 1:
		at.errorf(stepForms)
	case s.Index != nil && *s.Index < 0:
		at.errorf("an index cannot be negative")
	case s.Regex != nil:
		if s.regex, err = regexp.Compile(*s.Regex); err != nil {
			at.errorf("%w", err)
		}
	}
}

// countSet counts the fields of a struct that are not zero.
func countSet[T selector | matcher](choice T) int {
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
	if s.selector == (selector{}) {
		return json.Marshal(s.key)
	}
	return json.Marshal(s.selector)
}

func (s step) inList() bool { return s.AllIndexes || s.Index != nil }

func (p path) hasIndex() bool { return slices.ContainsFunc(p, step.inList) }

func (p path) require(at place) {
	if len(p) == 0 {
		at.errorf("needs a path")
	}
}

func (p path) forbidRegex(at place) {
	if slices.ContainsFunc(p, func(s step) bool { return s.Regex != nil }) {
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
			p = append(p, step{selector: selector{AllIndexes: true}})
		}
	}
	return p
}

// keysUnder makes a built-in path for each key of one map. Keys may hold dots.
func keysUnder(parent string, keys ...string) []path {
	return lists.Map(keys, func(key string) path { return append(dotted(parent), step{key: key}) })
}

// keysLike makes a built-in path for the keys of one map that match.
func keysLike(parent, regex string) []path {
	return []path{append(dotted(parent), step{selector: selector{Regex: &regex}, regex: regexp.MustCompile(regex)})}
}
