package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/resources"
)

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
func (l *leaves) randomWords(o *resources.Object, known *Public) (values []Value) {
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
		for _, word := range words(text) {
			if (looksRandom(word) || named[word]) && !known.has(word) {
				value := derived(o, at, word)
				value.Sole = false // the rest of the field stays readable
				values = append(values, value)
			}
		}
	}
	return slices.Compact(values)
}
