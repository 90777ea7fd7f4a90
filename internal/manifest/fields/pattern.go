// Package fields works with field paths and with the ownership that the API
// server records in managedFields.
package fields

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Pattern is a path as the API server prints it in a conflict, with [*] for
// any list item. Dots in keys are not escaped, so a pattern has no meaning
// until it is resolved against an object.
type Pattern struct{ text string }

const (
	scalarSyntax   = `(?:"(?:[^"\\]|\\.)*"|[-+.\w]+)`
	keySyntax      = `([^=,\[\]"\s]+)=(` + scalarSyntax + `)`
	selectorSyntax = `\[(?:\*|\d+|=` + scalarSyntax + `|` + keySyntax + `(?:,` + keySyntax + `)*)\]`
	nameSyntax     = `\.[^\[\]\n]+`
)

var (
	wholePattern    = regexp.MustCompile(`^(?:` + nameSyntax + `(?:` + selectorSyntax + `)*)+$`)
	leadingSelector = regexp.MustCompile(`^` + selectorSyntax)
	selectorKey     = regexp.MustCompile(keySyntax)
)

// ParsePattern checks the syntax of a pattern.
func ParsePattern(text string) (Pattern, error) {
	if !wholePattern.MatchString(text) {
		return Pattern{}, fmt.Errorf(`%q is not a field path: write it like .spec.replicas or .spec.containers[name="web"].image`, text)
	}
	return Pattern{text}, nil
}

// Resolve returns the paths that the pattern names in a live object or in its
// manifest. List items are those of the live object, named as in known.
func (p Pattern) Resolve(live, manifest map[string]any, known *fieldpath.Set) []fieldpath.Path {
	return resolve(p.text, nil, live, manifest, known)
}

func resolve(rest string, at fieldpath.Path, live, manifest any, known *fieldpath.Set) []fieldpath.Path {
	if rest == "" {
		return []fieldpath.Path{at.Copy()}
	}
	var found []fieldpath.Path
	steps, rest := nextSteps(rest, live, manifest, known)
	for _, step := range steps {
		liveChild, _ := Child(live, step)
		manifestChild, _ := Child(manifest, step)
		found = append(found, resolve(rest, append(at, step), liveChild, manifestChild, known.WithPrefix(step))...)
	}
	return found
}

// nextSteps reads one element of a pattern and returns what it names, with
// the remaining text.
func nextSteps(text string, live, manifest any, known *fieldpath.Set) ([]fieldpath.PathElement, string) {
	if selector := leadingSelector.FindString(text); selector != "" {
		terms := selector[1 : len(selector)-1]
		list, _ := live.([]any)
		var steps []fieldpath.PathElement
		for i, item := range list {
			if !selects(terms, item, i) {
				continue
			}
			// An item without a key is named by its index. Skip it if the manifest has a different item at that index.
			step := ItemElement(list, i, known)
			if written, found := Child(manifest, step); !found || step.Index == nil || !contradicts(terms, written) {
				steps = append(steps, step)
			}
		}
		return steps, text[len(selector):]
	}
	for end := len(text); end > 1 && text[0] == '.'; end = strings.LastIndexAny(text[:end], ".[") {
		step := fieldpath.FieldNameElement(text[1:end])
		_, inLive := Child(live, step)
		_, inManifest := Child(manifest, step)
		if inLive || inManifest {
			return []fieldpath.PathElement{step}, text[end:]
		}
	}
	return nil, ""
}

func selects(selector string, item any, index int) bool {
	if selector == "*" || selector == strconv.Itoa(index) {
		return true
	}
	if want, ok := strings.CutPrefix(selector, "="); ok {
		return printsAs(item, want)
	}
	content, _ := item.(map[string]any)
	keys := selectorKey.FindAllStringSubmatch(selector, -1)
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key []string) bool {
		return !printsAs(content[key[1]], key[2])
	})
}

// contradicts reports whether an item has another value than the selector asks for. A missing key does not count, since
// the server may default it.
func contradicts(selector string, item any) bool {
	if want, ok := strings.CutPrefix(selector, "="); ok {
		return !printsAs(item, want)
	}
	content, _ := item.(map[string]any)
	return slices.ContainsFunc(selectorKey.FindAllStringSubmatch(selector, -1), func(key []string) bool {
		return content[key[1]] != nil && !printsAs(content[key[1]], key[2])
	})
}

// printsAs reports whether a value is written as text in a path. A string matches without its quotes too,
// since a shell removes them.
func printsAs(v any, text string) bool {
	return v == text || value.ToString(value.NewValueInterface(v)) == text
}
