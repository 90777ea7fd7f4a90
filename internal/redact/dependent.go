package redact

import (
	"reflect"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Dependent compares a render with one that was made from other secret values, and returns what to mask:
// the parts of fields that differ, and all of the fields that the other render lacks.
func Dependent(objects, others []*resources.Object) []Value {
	return (*Public)(nil).Dependent(objects, others)
}

// Dependent is like the function of that name, but a field that the other render lacks stays readable if it
// is made of public words. others is nil if that render failed.
func (p *Public) Dependent(objects, others []*resources.Object) []Value {
	counterparts, newNames := pairUp(objects, others)
	var values []Value
	seen := map[Value]bool{}
	for i, o := range objects {
		if counterparts[i] != nil && reflect.DeepEqual(o.Object, counterparts[i].Object) {
			continue
		}
		ours, theirs := leavesOf(o), leavesOf(counterparts[i])
		for _, at := range ours.order {
			for _, part := range p.partsAt(o, at, ours.texts[at], theirs.texts[at]) {
				value := derived(o, at, part)
				// A name is never hidden, so hiding a reference to it would gain nothing.
				if !seen[value] && (len(part) < MinLength || !strings.Contains(newNames, part)) {
					seen[value], values = true, append(values, value)
				}
			}
		}
	}
	return values
}

// DependentBooleans is Dependent for a render with the secret booleans negated. It returns only the parts
// that spell a boolean, since all that one switches on would otherwise be hidden.
func DependentBooleans(objects, others []*resources.Object) []Value {
	return slices.DeleteFunc(Dependent(objects, others), func(v Value) bool { return !slices.ContainsFunc(Words(v.Text), isBoolean) })
}

func derived(o *resources.Object, at place, part string) Value {
	return Value{Text: part, Field: Field{o.GetKind(), o.GetName(), at.path}, Item: at.item, Derived: true, Sole: !at.shared}
}

// pairUp finds each object's counterpart, or nil. Objects whose names the other render lacks are paired
// in order, by kind, and those names are returned, a line each.
func pairUp(objects, others []*resources.Object) (counterparts []*resources.Object, newNames string) {
	byKey, taken := map[resources.Key][]*resources.Object{}, map[*resources.Object]bool{}
	for _, other := range others {
		byKey[other.Key()] = append(byKey[other.Key()], other)
	}
	counterparts = make([]*resources.Object, len(objects))
	for i, o := range objects {
		if same := byKey[o.Key()]; len(same) > 0 {
			counterparts[i], byKey[o.Key()], taken[same[0]] = same[0], same[1:], true
		}
	}
	byKind := map[string][]*resources.Object{}
	for _, other := range others {
		if !taken[other] {
			byKind[other.GetKind()] = append(byKind[other.GetKind()], other)
		}
	}
	var names strings.Builder
	for i, o := range objects {
		if counterparts[i] != nil {
			continue
		}
		names.WriteString(o.GetName() + "\n")
		if left := byKind[o.GetKind()]; len(left) > 0 {
			counterparts[i], byKind[o.GetKind()] = left[0], left[1:]
		}
	}
	return counterparts, names.String()
}

// leaves holds the scalars and the keys of an object by place. A place has no list index, so an item that
// comes or goes does not make those after it differ.
type leaves struct {
	object *resources.Object
	order  []place
	texts  map[place][]string
}

func leavesOf(o *resources.Object) leaves {
	l := leaves{object: o, texts: map[place][]string{}}
	if o == nil {
		return l
	}
	place{}.walk(o.Object, func(at place, text string) {
		if IsIdentity(at.path) {
			return
		}
		if l.texts[at] == nil {
			l.order = append(l.order, at)
		}
		l.texts[at] = append(l.texts[at], text)
	})
	return l
}

// partsAt returns what to hide of the texts at one place.
func (p *Public) partsAt(o *resources.Object, at place, ours, theirs []string) (parts []string) {
	ours, theirs = without(ours, theirs), without(theirs, ours)
	paired := len(ours) == len(theirs)
	for i, text := range ours {
		switch {
		case at.isKeys():
			// Most keys are the API's own, and differ only because a template has taken another branch.
			if (paired || p != nil) && !p.has(text) {
				parts = append(parts, text)
			}
		case isSecretData(o.GetKind(), at.path):
			parts = append(parts, text)
		case paired:
			parts = append(parts, p.differingParts(text, theirs[i])...)
		default:
			parts = append(parts, p.unknownLines(without(lines(text), lines(strings.Join(theirs, "\n"))))...)
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func isSecretData(kind, path string) bool {
	return kind == manifest.Secret.Kind && !strings.HasPrefix(path, ".metadata.") && path != ".type" && !strings.HasSuffix(path, ".")
}

// differingParts leaves the rest of a URL or of a file of settings readable.
func (p *Public) differingParts(text, other string) (parts []string) {
	ours, theirs := without(lines(text), lines(other)), without(lines(other), lines(text))
	if len(ours) != len(theirs) {
		return p.unknownLines(ours)
	}
	for i, line := range ours {
		start, end := DifferingWords(line, theirs[i], isWordByte, isWordByte)
		// The other line only has more, as a row of stars has for a longer password.
		if start == end {
			start, end = 0, len(line)
		}
		parts = append(parts, line[start:end])
	}
	return parts
}

func lines(text string) (trimmed []string) {
	for line := range strings.Lines(text) {
		trimmed = append(trimmed, strings.TrimSpace(line))
	}
	return trimmed
}

// without returns texts less one for each of the others.
func without(texts, others []string) (rest []string) {
	if slices.Equal(texts, others) {
		return nil
	}
	counts := map[string]int{}
	for _, other := range others {
		counts[other]++
	}
	for _, text := range texts {
		if counts[text]--; counts[text] < 0 {
			rest = append(rest, text)
		}
	}
	return rest
}
