package chart

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

// Helm's engine neither tells which file it is rendering nor bounds the depth
// of tpl, so the templates get calls of these two functions. No line moves.
const (
	enterFunction = "deployerEnter"
	guardFunction = "deployerGuard"
)

// maxStackFrames allows some hundred levels of tpl, and stays far below a stack overflow.
const maxStackFrames = 5000

var errRecursion = errors.New("the template calls itself without end")

func instrument(templates []*common.File) []*common.File {
	instrumented := make([]*common.File, len(templates))
	for i, file := range templates {
		text := guardTplCalls(string(file.Data))
		if !strings.HasPrefix(path.Base(file.Name), "_") {
			text = fmt.Sprintf("{{%s %q .}}", enterFunction, file.Name) + text
		}
		instrumented[i] = &common.File{Name: file.Name, Data: []byte(text)}
	}
	return instrumented
}

// guardTpl sees the text that tpl is about to render. An overflowing stack
// cannot be recovered from, so it stops a recursion early.
func guardTpl(text string) (string, error) {
	if runtime.Callers(maxStackFrames, make([]uintptr, 1)) > 0 {
		return "", errRecursion
	}
	return guardTplCalls(text), nil
}

// actionToken matches a comment, a quoted text, an action's end, blanks, a word, or any other character.
var actionToken = regexp.MustCompile(`\A(?s:/\*.*?\*/|"(?:\\.|[^"\\])*"|` + "`[^`]*`" + `|'(?:\\.|[^'\\])*'|\}\}|\s+|[\w.$]+|.)`)

// guardTplCalls rewrites each `tpl TEXT` as `tpl (deployerGuard TEXT)`.
func guardTplCalls(text string) string {
	var out strings.Builder
	for strings.Contains(text, "tpl") {
		before, action, found := strings.Cut(text, "{{")
		if !found {
			break
		}
		out.WriteString(before + "{{")
		text = guardAction(&out, action)
	}
	return out.String() + text
}

// guardAction copies one action, and returns the text after it.
func guardAction(out *strings.Builder, text string) string {
	var open []int // the depth in parentheses of each argument that is being wrapped
	depth, previous := 0, ""
	for text != "" && previous != "}}" {
		token := actionToken.FindString(text)
		blank := strings.TrimSpace(token) == ""
		if last := len(open) - 1; last >= 0 && open[last] == depth && (blank || token == ")" || token == "|" || token == "}}") {
			out.WriteString(")")
			open = open[:last]
		}
		out.WriteString(token)
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case blank && previous == "tpl":
			out.WriteString("(" + guardFunction + " ")
			open = append(open, depth)
		}
		text, previous = text[len(token):], token
	}
	return text
}
