package redact

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/deployer/deployer/internal/manifest/digest"
)

// Mask stands in output for a secret value. An object holds its String, since objects are plain JSON.
type Mask struct {
	// number is the same for equal values. It is 0 where values are not told apart.
	number int
	// part means that the mask stands inside a text.
	part bool
}

const maskWords = "value not shown"

// anyMask also matches the note that a plan's summary has in place of a mask.
var anyMask = regexp.MustCompile(`<-- ` + maskWords + `|<` + maskWords + `( \(#\d+\))?>|^\(` + maskWords + `\)$`)

func (m Mask) String() string {
	text := maskWords
	if m.number > 0 {
		text += fmt.Sprintf(" (#%d)", m.number)
	}
	if m.part {
		return "<" + text + ">"
	}
	return "<-- " + text
}

// Note is how a summary describes a field that is masked.
func (Mask) Note() string { return "(" + maskWords + ")" }

// AsMask returns the Mask that stands for the whole of a field's value, if one does.
func AsMask(value any) (m Mask, masked bool) {
	text, _ := value.(string)
	number, masked := strings.CutPrefix(text, m.String())
	if masked {
		_, _ = fmt.Sscanf(number, " (#%d)", &m.number) // it need not have one
	}
	return m, masked
}

func holdsMask(text string) bool {
	return strings.Contains(text, maskWords) && anyMask.MatchString(text)
}

// Placeholders numbers hidden values, so that a diff still shows which of them change.
type Placeholders map[string]int

func (p Placeholders) field(hidden any) string { return Mask{number: p.number(hidden)}.String() }

func (p Placeholders) part(hidden string) string { return Mask{p.number(hidden), true}.String() }

func (p Placeholders) number(hidden any) int {
	id := digest.Of(hidden)
	if p[id] == 0 {
		p[id] = len(p) + 1
	}
	return p[id]
}
