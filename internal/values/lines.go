package values

import (
	"bytes"
	"strconv"
	"strings"
	"text/template/parse"
)

// A template prints a mark before each of its nodes, which tells a lineWriter the line of what follows.
const (
	textMark   = "\x00text at line "
	actionMark = "\x00action at line "
)

// lineCounter returns a function that gives the line at each of a rising series of positions.
func lineCounter(source string) func(parse.Pos) int {
	line, counted := 1, 0
	return func(position parse.Pos) int {
		if end := int(position); end > counted {
			line, counted = line+strings.Count(source[counted:end], "\n"), end
		}
		return line
	}
}

func markLines(list *parse.ListNode, lineAt func(parse.Pos) int) {
	if list == nil {
		return
	}
	var marked []parse.Node
	for _, node := range list.Nodes {
		mark, line, branch := actionMark, lineAt(node.Position()), &parse.BranchNode{}
		switch node := node.(type) {
		case *parse.TextNode:
			mark = textMark
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		}
		markLines(branch.List, lineAt)
		markLines(branch.ElseList, lineAt)
		marked = append(marked, &parse.TextNode{NodeType: parse.NodeText, Text: []byte(mark + strconv.Itoa(line))}, node)
	}
	list.Nodes = marked
}

// lineWriter notes, for each line of output, the template's line that printed its first word.
type lineWriter struct {
	text  []byte
	lines []int
	// line is the template's. It advances with the output only inside literal text.
	line    int
	literal bool
	// open means that the last line has not ended, and begun that it has more than blanks.
	open, begun bool
}

func (w *lineWriter) Write(text []byte) (int, error) {
	for _, mark := range []string{textMark, actionMark} {
		if number, isMark := bytes.CutPrefix(text, []byte(mark)); isMark {
			w.line, _ = strconv.Atoi(string(number))
			w.literal = mark == textMark
			return len(text), nil
		}
	}
	for part := range bytes.Lines(text) {
		if !w.open {
			w.lines, w.begun = append(w.lines, w.line), false
		}
		if !w.begun {
			w.lines[len(w.lines)-1], w.begun = w.line, len(bytes.TrimSpace(part)) > 0
		}
		if w.open = part[len(part)-1] != '\n'; !w.open && w.literal {
			w.line++
		}
	}
	w.text = append(w.text, text...)
	return len(text), nil
}
