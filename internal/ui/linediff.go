package ui

import (
	"fmt"

	"github.com/deployer/deployer/internal/ui/textdiff"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// diffLines returns the line diff of a change. Like kapp, it shows one context line fewer before a changed line than after it.
func diffLines(change *diff.Change, view View) ([]span, error) {
	compare := textdiff.Objects
	if view.Anchored {
		compare = textdiff.Anchored
	}
	lines, err := compare(contentOf(change.Before), contentOf(change.After))
	if err != nil {
		return nil, change.Object().Errorf("%w", err)
	}
	var spans []span
	next := 0
	for i, shown := range nearChanges(lines, view.Context) {
		if !shown {
			continue
		}
		if i > next {
			spans = append(spans, plain("  ...\n"))
		}
		spans, next = append(spans, diffLine(lines[i], view.LineNumbers)), i+1
	}
	return spans, nil
}

// diffText is a diff without colours and line numbers, for Markdown and JSON.
func diffText(change *diff.Change, view View) (string, error) {
	spans, err := diffLines(change, View{Context: view.Context})
	// The empty line that ends an object's YAML tells a reviewer nothing.
	if last := len(spans) - 1; last >= 0 && len(spans[last].text) == len("+ \n") {
		spans = spans[:last]
	}
	return render(false, spans...), err
}

func nearChanges(lines []textdiff.Line, context int) []bool {
	shown := make([]bool, len(lines))
	context = min(context, len(lines)+1)
	marked := 0
	for i, line := range lines {
		if line.Op != textdiff.Same || context < 0 {
			end := min(i+1+max(context, 0), len(lines))
			for j := max(marked, i-max(context-1, 0)); j < end; j++ {
				shown[j] = true
			}
			marked = end
		}
	}
	return shown
}

func diffLine(line textdiff.Line, numbered bool) span {
	var color color
	var numbers, sign string
	switch line.Op {
	case textdiff.Removed:
		color, numbers, sign = red, fmt.Sprintf("%3d     ", line.Left), "- "
	case textdiff.Added:
		color, numbers, sign = green, fmt.Sprintf("    %3d ", line.Right), "+ "
	default:
		numbers, sign = fmt.Sprintf("%3d,%3d ", line.Left, line.Right), "  "
	}
	if !numbered {
		numbers = ""
	}
	return span{color, numbers + sign + line.Text + "\n"}
}

func contentOf(o *resources.Object) map[string]any {
	if o == nil {
		return nil
	}
	return o.Object
}

// yamlText returns content as the YAML that diffs use, or "" if it is empty.
func yamlText(content map[string]any) (string, error) {
	if len(content) == 0 {
		return "", nil
	}
	return textdiff.YAML(content)
}
