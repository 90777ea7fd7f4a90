package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/resources"
)

// maxSettingsBytes leaves out dashboards and bundles, which have thousands of ids.
const maxSettingsBytes = 16 << 10

var syllables = regexp.MustCompile(`[A-Z]?[a-z]{3,}`)

// looksRandom reports whether a word has small letters, of which too few are in runs as in a name such as IfNotPresent.
func looksRandom(word string) bool {
	rest := syllables.ReplaceAllString(word, "")
	return len(word) >= MinLength && word != strings.ToUpper(word) && len(rest) >= 6 && len(rest)*4 > len(word)
}

// randomWords returns the words of an object's settings that look random, and that the known input lacks.
func (l *leaves) randomWords(o *resources.Object, known *Public) (values []Value) {
	for _, at := range l.order {
		isSetting := at.lastTwo == ".env.value" || at.last == ".args" || at.last == ".command" || strings.HasPrefix(at.path, ".data.") && !at.isKeys()
		text := strings.Join(l.texts[at], "\n")
		if !isSetting || len(text) > maxSettingsBytes || strings.Contains(text, "BEGIN CERTIFICATE") {
			continue
		}
		for _, word := range words(text) {
			if looksRandom(word) && !known.has(word) {
				value := derived(o, at, word)
				value.Sole = false // the rest of the field stays readable
				values = append(values, value)
			}
		}
	}
	return slices.Compact(values)
}
