package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Copied returns the values that other objects have of the Secrets among them, and their words that look random.
// It is for manifests that Helm rendered, of which nothing says what was generated.
// given and defaults are the chart's values.
func Copied(objects []*resources.Object, given, defaults map[string]any) (copied []Value) {
	var candidates []Value
	var others []leaves
	public := []any{defaults}
	for _, o := range objects {
		candidates, public = append(candidates, ValuesOf(o)...), append(public, o.GetName(), o.GetNamespace())
		if manifest.Kind(o) != manifest.Secret {
			others = append(others, leavesOf(o))
		}
	}
	for _, l := range others {
		for at, texts := range l.texts {
			if at.last == ".image" {
				public = append(public, strings.Join(texts, " "))
			}
		}
	}
	ordinary, chosen := NewPublic(nil, func() []any { return public }), NewPublic(nil, func() []any { return []any{given} })
	for _, value := range candidates {
		switch text := strings.TrimSpace(value.Text); {
		// The lines of a file of settings are common text.
		case ordinary.has(text), strings.Contains(text, "\n") && !strings.Contains(text, "PRIVATE KEY"):
		case len(text) >= MinLength:
			copied = append(copied, value)
		case !chosen.has(text):
			copied = append(copied, placesOf(text, others)...)
		}
	}
	// A subchart may have made a value that is in no Secret, and Helm keeps no subchart's templates.
	known := NewPublic(nil, func() []any { return append(public, given) })
	for _, l := range others {
		copied = append(copied, l.randomWords(known)...)
	}
	return copied
}

// placesOf returns a Value for each place that has a text as a word.
func placesOf(word string, objects []leaves) (values []Value) {
	for _, l := range objects {
		for _, at := range l.order {
			if !at.isKeys() && HasWord(strings.Join(l.texts[at], "\n"), word) {
				values = append(values, derived(l.object, at, word))
			}
		}
	}
	return values
}

// maxSettingsBytes leaves out dashboards and bundles, which have thousands of ids.
const maxSettingsBytes = 16 << 10

var (
	syllables = regexp.MustCompile(`[A-Z]?[a-z]{3,}`)
	quantity  = regexp.MustCompile(`^\d+[KMGT]i?[Bb]?$`)
	// password matches a word that follows a name such as password or token, or the user in a URL.
	password = regexp.MustCompile(`(?i)(?:pass(?:word|wd)?|pwd|pin|secret|token|salt|cookie|(?:api|access|secret|encryption)[-_]?key)` +
		`["']?(?: *[=:] *|\n)["']?([[:alnum:]]{3,})|://[^/:@\s]*:([[:alnum:]]+)@`)
)

// looksRandom reports whether a word is a number longer than a port, or has small letters of which too few
// are in runs as in a name such as IfNotPresent.
func looksRandom(word string) bool {
	rest := syllables.ReplaceAllString(word, "")
	switch {
	case word == strings.ToUpper(word):
		return len(word) >= minCopied && word == strings.ToLower(word)
	case len(word) < MinLength:
		return len(rest) >= 4 && word != strings.ToLower(word) && !quantity.MatchString(word)
	}
	return len(rest) >= 6 && len(rest)*4 > len(word)
}

// randomWords returns the words of an object's settings that look random or are named as a password, and that the known input lacks.
func (l leaves) randomWords(known *Public) (values []Value) {
	for _, at := range l.order {
		isSetting := at.lastTwo == ".env.value" || at.last == ".args" || at.last == ".command" || strings.HasPrefix(at.path, ".data.") && !at.isKeys()
		text := strings.Join(l.texts[at], "\n")
		if !isSetting || len(text) > maxSettingsBytes || strings.Contains(text, "BEGIN CERTIFICATE") {
			continue
		}
		name, named := at.last, map[string]bool{}
		if at.lastTwo == ".env.value" {
			name = at.item
		}
		for _, match := range password.FindAllStringSubmatch(name+"="+text, -1) {
			// Only a short word may be random without looking so.
			word := match[1] + match[2]
			named[word] = len(word) < MinLength && !isBoolean(word) && word != "yes"
		}
		for _, word := range Words(text) {
			if (looksRandom(word) || named[word]) && !known.has(word) {
				value := derived(l.object, at, word)
				value.Sole = false // the rest of the field stays readable
				values = append(values, value)
			}
		}
	}
	return slices.Compact(values)
}
