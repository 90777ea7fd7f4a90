package file

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Vars are the values of ${name} on one cluster.
type Vars map[string]string

// reference matches the escape $${, a variable, and a ${ that is never closed.
var reference = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}?`)

var varName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// maxExpanded bounds a string, which could repeat a long value many times.
const maxExpanded = maxFileBytes

// with returns a copy in which more variables are set.
func (v Vars) with(more map[string]Text) Vars {
	all := maps.Clone(v)
	for name, text := range more {
		all[name] = text.Value
	}
	return all
}

// expand replaces variables in one pass, so that a value is never searched for further ones.
func (d *decoder) expand(value string, line int) Text {
	text := Text{Value: value, Line: line}
	if d.vars == nil {
		text.Unresolved = strings.Contains(value, "${")
		return text
	}
	size := 0
	text.Value = reference.ReplaceAllStringFunc(value, func(match string) string {
		name, closed := strings.CutSuffix(match[len("${"):], "}")
		replacement, known := d.vars[name]
		switch size += len(replacement); {
		case match == "$${":
			return "${"
		case !closed:
			d.mistakes.Addf(line, "${ is not closed; write $${ for the text itself")
		case !known:
			d.mistakes.Unknown(line, "variable", name, slices.Collect(maps.Keys(d.vars)))
		case size > maxExpanded:
			d.mistakes.Addf(line, "its variables make the value longer than %d bytes", maxExpanded)
		default:
			return replacement
		}
		text.Unresolved = true
		return match
	})
	return text
}

func (f *File) checkVarNames(vars map[string]Text) {
	for name, text := range vars {
		if name == "environment" || name == "context" {
			f.Addf(text.Line, "the variable %s is built in, and cannot be set", name)
		} else if !varName.MatchString(name) {
			f.Addf(text.Line, "%q is no name for a variable: use letters, digits, _, . and -", name)
		}
	}
}
