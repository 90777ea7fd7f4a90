package chart

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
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

// instrument replaces the templates of a chart and its subcharts, which must be copies.
func instrument(c *helmchart.Chart) {
	instrumented := make([]*common.File, len(c.Templates))
	for i, file := range c.Templates {
		text := guardTplCalls(string(file.Data))
		if !strings.HasPrefix(path.Base(file.Name), "_") {
			text = fmt.Sprintf("{{%s %q .}}", enterFunction, file.Name) + text
		}
		instrumented[i] = &common.File{Name: file.Name, Data: []byte(text)}
	}
	c.Templates = instrumented
	for _, subchart := range c.Dependencies() {
		instrument(subchart)
	}
}

// guardTpl sees the text that tpl is about to render. An overflowing stack
// cannot be recovered from, so it stops a recursion early.
func guardTpl(text string) (string, error) {
	if runtime.Callers(maxStackFrames, make([]uintptr, 1)) > 0 {
		return "", errRecursion
	}
	return guardTplCalls(text), nil
}

// tokenLength measures the comment, quoted text, action's end, blanks, word or other character that starts a text.
func tokenLength(text string) int {
	const blanks, word = " \t\r\n", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
	switch first := text[0]; {
	case strings.HasPrefix(text, "}}"):
		return len("}}")
	case strings.HasPrefix(text, "/*"):
		_, rest, _ := strings.Cut(text[len("/*"):], "*/")
		return len(text) - len(rest)
	case first == '"' || first == '\'' || first == '`':
		return quotedLength(text)
	case strings.IndexByte(blanks, first) >= 0:
		return len(text) - len(strings.TrimLeft(text, blanks))
	}
	return max(len(text)-len(strings.TrimLeft(text, word)), 1)
}

func quotedLength(text string) int {
	for i, quote := 1, text[0]; i < len(text); i++ {
		if text[i] == quote {
			return i + 1
		} else if text[i] == '\\' && quote != '`' {
			i++
		}
	}
	return len(text)
}

// guardTplCalls rewrites each `tpl TEXT` as `tpl (deployerGuard TEXT)`.
func guardTplCalls(text string) string {
	var out strings.Builder
	// What follows the last tpl needs no look.
	for rest := len(text) - strings.LastIndex(text, "tpl"); len(text) >= rest; {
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
		token := text[:tokenLength(text)]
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
