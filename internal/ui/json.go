package ui

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/deployer/deployer/internal/lists"
)

// envelope is what --json prints, in kapp's format.
type envelope struct {
	Tables []envelopeTable
	Blocks []string
	Lines  []string
}

type envelopeTable struct {
	Content string
	Header  map[string]string
	Rows    []map[string]string
	Notes   []string
}

func (e *envelope) add(t table) {
	byKey := func(cell func(i int) string) map[string]string {
		cells := map[string]string{}
		for i, c := range t.columns {
			if !c.hidden {
				cells[c.key] = clean(cell(i))
			}
		}
		return cells
	}
	out := envelopeTable{Content: t.content, Notes: t.notes, Rows: make([]map[string]string, len(t.rows))}
	out.Header = byKey(func(i int) string { return t.columns[i].title })
	for n, row := range t.rows {
		out.Rows[n] = byKey(func(i int) string { return row[i] })
	}
	e.Tables = append(e.Tables, out)
}

// document prints the result of -o json.
func (u *UI) document(v any) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.writeJSON(v, "  ")
}

// unescaped matches what the encoder leaves as it is, though it could disturb a terminal or disguise a line.
var unescaped = regexp.MustCompile(`[\x7f-\x9f\x{061c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func (u *UI) writeJSON(v any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	escaped := unescaped.ReplaceAllStringFunc(text.String(), func(control string) string { return fmt.Sprintf(`\u%04x`, []rune(control)[0]) })
	u.write(u.stdout, flowing, escaped)
	return nil
}

// list prints a table, or under -o json its rows as {"<name>": [...]}.
func list[T any](u *UI, name string, items []T, t table, row func(T) []string) error {
	if u.options.Machine {
		return u.document(map[string][]T{name: append([]T{}, items...)})
	}
	t.rows = lists.Map(items, row)
	return u.table(t)
}
