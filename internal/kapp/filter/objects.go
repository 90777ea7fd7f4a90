// Package filter selects objects and changes as kapp's filter flags do.
package filter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// Flags holds the values of the --filter flags. Different flags must all
// match; the values of one flag are alternatives. JSON overrides the rest.
type Flags struct {
	Kinds, Namespaces, Names, KindNames, KindNamespaces, KindNsNames, Labels []string

	Age, JSON string
}

// Objects selects objects.
type Objects struct {
	test predicate[*resources.Object]
	age  Age
}

// Compile checks the flags. It returns nil when none is set.
func (f Flags) Compile() (*Objects, error) {
	if f.JSON != "" {
		test, err := parseNode([]byte(f.JSON), objectLeaf, 1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", option.Filter, err)
		}
		return &Objects{test: test}, nil
	}
	age, err := ParseAge(f.Age)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", option.FilterAge, err)
	}
	tests, err := fields{f.Kinds, f.Namespaces, f.Names, f.KindNames, f.KindNamespaces, f.KindNsNames, f.Labels}.compile()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", option.FilterLabels, err)
	}
	if len(tests) == 0 && f.Age == "" {
		return nil, nil
	}
	return &Objects{test: allOf(tests), age: age}, nil
}

// Matches reports whether the filter selects an object. A nil filter selects all.
func (f *Objects) Matches(o *resources.Object, now time.Time) bool {
	if f == nil {
		return true
	}
	return f.test(o) && (f.age == Age{} || f.age.Matches(o.GetCreationTimestamp().Time, now))
}

func objectLeaf(key string, value []byte) (predicate[*resources.Object], error) {
	if !strings.EqualFold(key, "resource") {
		return nil, fmt.Errorf("unknown key %q: expected and, or, not or resource", key)
	}
	return parseFields(value)
}

// fields is the conditions on one object, under their JSON keys.
type fields struct {
	Kinds          []string `json:"kinds"`
	Namespaces     []string `json:"namespaces"`
	Names          []string `json:"names"`
	KindNames      []string `json:"kindNames"`
	KindNamespaces []string `json:"kindNamespaces"`
	KindNsNames    []string `json:"kindNsNames"`
	Labels         []string `json:"labels"`
}

func parseFields(value []byte) (predicate[*resources.Object], error) {
	var f fields
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&f); err != nil {
		return nil, err
	}
	tests, err := f.compile()
	return allOf(tests), err
}

// compile returns one test for each condition that is set.
func (f fields) compile() ([]predicate[*resources.Object], error) {
	var tests []predicate[*resources.Object]
	add := func(patterns []string, match func(pattern string, o *resources.Object) bool) {
		if len(patterns) > 0 {
			tests = append(tests, func(o *resources.Object) bool {
				return slices.ContainsFunc(patterns, func(pattern string) bool { return match(pattern, o) })
			})
		}
	}
	add(f.Kinds, func(p string, o *resources.Object) bool { return Wildcard(p, o.GetKind()) })
	add(f.Namespaces, func(p string, o *resources.Object) bool { return Wildcard(p, o.GetNamespace()) })
	add(f.Names, func(p string, o *resources.Object) bool { return Wildcard(p, o.GetName()) })
	add(f.KindNames, func(p string, o *resources.Object) bool { return p == o.GetKind()+"/"+o.GetName() })
	add(f.KindNamespaces, func(p string, o *resources.Object) bool { return p == o.GetKind()+"/"+o.GetNamespace() })
	add(f.KindNsNames, func(p string, o *resources.Object) bool {
		return p == o.GetKind()+"/"+o.GetNamespace()+"/"+o.GetName()
	})

	selectors := map[string]labels.Selector{}
	for _, text := range f.Labels {
		selector, err := labels.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("label selector %q: %w", text, err)
		}
		selectors[text] = selector
	}
	add(f.Labels, func(p string, o *resources.Object) bool { return selectors[p].Matches(labels.Set(o.GetLabels())) })
	return tests, nil
}

// Wildcard reports whether a name matches a pattern, in which a "%" or "*" at
// either end stands for any text.
func Wildcard(pattern, name string) bool {
	const wildcards = "%*"
	rest := strings.TrimLeft(pattern, wildcards)
	text := strings.TrimRight(rest, wildcards)
	anyStart, anyEnd := rest != pattern, text != rest
	switch {
	case anyStart && anyEnd:
		return strings.Contains(name, text)
	case anyStart:
		return strings.HasSuffix(name, text)
	case anyEnd:
		return strings.HasPrefix(name, text)
	}
	return name == text
}
