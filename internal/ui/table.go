package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	uitable "github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
)

// table holds rows in the order in which they are shown.
type table struct {
	title string
	// content names the rows, as in the footer "3 apps".
	content string
	columns []column
	rows    [][]string
	notes   []string
	// legend holds the notes that only kapp's tables have.
	legend []string
	// transpose prints a row as a block of "title  value" lines.
	transpose bool
}

type column struct {
	title string
	// key names the column in --column and --json. It is the title in snake case unless it is given.
	key string
	// hidden columns are shown only when --column asks for them.
	hidden bool
	// sparse columns are hidden if all their cells are empty.
	sparse bool
	// minor columns are hidden when the window is too narrow.
	minor bool
	// colored columns hold the words that colorOf knows.
	colored bool
	// multiline columns may break a cell into lines. In the others a line break is spelt out.
	multiline bool
}

// titled returns ordinary columns.
func titled(titles ...string) []column {
	return lists.Map(titles, func(title string) column { return column{title: title} })
}

func (u *UI) table(t table) error {
	for i, c := range t.columns {
		t.columns[i].key = cmp.Or(c.key, uitable.KeyifyHeader(c.title))
		t.columns[i].hidden = c.hidden || c.sparse && !slices.ContainsFunc(t.rows, func(row []string) bool { return row[i] != "" })
	}
	if err := t.choose(u.options.Columns); err != nil {
		return err
	}
	if u.style.KappTables {
		t.notes = append(t.notes, t.legend...)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.envelope != nil {
		u.envelope.add(t)
		return nil
	}
	if u.style.Singulars && len(t.rows) == 1 {
		t.content = strings.TrimSuffix(t.content, "s")
	}
	to := u.results
	if u.style.FitTables && to.device.terminal && len(u.options.Columns) == 0 {
		width, _ := to.device.size()
		t.fit(width)
	}
	var text strings.Builder
	if err := t.layout(to).Print(&text); err != nil {
		return err
	}
	u.write(to, paragraph, noCommands(text.String()))
	return nil
}

// choose shows exactly the named columns, if any are named.
func (t *table) choose(names []string) error {
	if len(names) == 0 {
		return nil
	}
	keys := make([]string, len(t.columns))
	for i := range t.columns {
		t.columns[i].hidden, keys[i] = true, t.columns[i].key
	}
	for _, name := range names {
		key := uitable.KeyifyHeader(name)
		i := slices.IndexFunc(t.columns, func(c column) bool { return c.key == key || strings.EqualFold(c.title, name) })
		if i < 0 {
			return fmt.Errorf("--column: there is no column %q; choose from %s", name, strings.Join(keys, ", "))
		}
		t.columns[i].hidden = false
	}
	return nil
}

// fit hides minor columns, from the left, until the table is no wider than the window.
func (t *table) fit(window int) {
	widths, total := make([]int, len(t.columns)), 0
	for i, c := range t.columns {
		if !c.hidden {
			widths[i] = t.width(i) + len("  ")
			total += widths[i]
		}
	}
	for i, c := range t.columns {
		if total > window && c.minor {
			t.columns[i].hidden = true
			total -= widths[i]
		}
	}
}

func (t *table) width(column int) int {
	width := len(t.columns[column].title)
	for _, row := range t.rows {
		for line := range strings.SplitSeq(row[column], "\n") {
			width = max(width, len(line))
		}
	}
	return width
}

func (t *table) layout(to *stream) uitable.Table {
	out := uitable.Table{Title: escape.Line(clean(t.title)), Content: t.content, Notes: t.notes, Transpose: t.transpose, FillFirstColumn: t.transpose}
	if to.bare {
		out = uitable.Table{DataOnly: true, FillFirstColumn: true, BorderStr: "\t", Transpose: t.transpose}
	}
	out.Header = lists.Map(t.columns, func(c column) uitable.Header { return uitable.Header{Key: c.key, Title: c.title, Hidden: c.hidden} })
	for _, row := range t.rows {
		values := make([]uitable.Value, len(row))
		for i, cell := range row {
			if cell = strings.ReplaceAll(clean(cell), "\t", " "); !t.columns[i].multiline {
				cell = escape.Line(cell)
			}
			values[i] = uitable.NewValueString(cell)
			if to.color && t.columns[i].colored {
				values[i] = uitable.ValueFmt{V: values[i], Func: paintWord}
			}
		}
		out.Rows = append(out.Rows, values)
	}
	return out
}

func paintWord(format string, args ...any) string {
	word := fmt.Sprintf(format, args...)
	return render(true, span{colorOf(word), word})
}
