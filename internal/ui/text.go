package ui

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/deployer/deployer/internal/manifest/escape"
)

// color is the parameter of an SGR escape; empty for none.
type color string

const (
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

// span is text in one colour. The text may come from anywhere.
type span struct {
	color color
	text  string
}

func plain(text string) span { return span{text: text} }

// render cleans and colours spans. Text passes through it on its way to the output, so that it cannot inject terminal escapes.
func render(colored bool, spans ...span) string {
	var b strings.Builder
	for _, s := range spans {
		text := clean(s.text)
		if colored && s.color != "" {
			// Some CI logs reset colours at the end of a line, others do not.
			body := strings.TrimRight(text, "\n")
			text = "\x1b[" + string(s.color) + "m" + body + "\x1b[0m" + text[len(body):]
		}
		b.WriteString(text)
	}
	return b.String()
}

var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(\a|\x1b\\)`)
})

// clean drops terminal escapes, and every control character but newline and tab.
// It spells out the characters that could disguise a line.
func clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapes().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, escape.Runes(text, escape.Disguises))
}

var workflowCommand = regexp.MustCompile(`(?m)^([\pZ\t]*)::`)

// noCommands escapes "::" at the start of each line of a text, such as a server's error. GitHub Actions runs such a
// line of a log as a workflow command, however far it is indented.
func noCommands(text string) string { return workflowCommand.ReplaceAllString(text, `$1\::`) }

// oneLine cleans text for a place where a line break or a tab would do harm.
func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

// wrap breaks text between words.
func wrap(text string, width int) string {
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

// indent joins texts as lines, and puts a prefix before each line.
func indent(prefix string, texts ...string) string {
	return prefix + strings.ReplaceAll(strings.Join(texts, "\n"), "\n", "\n"+prefix)
}

func truncate(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:max(width-1, 0)]) + "…"
	}
	return text
}

// Count returns "1 change" or "2 changes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (u *UI) age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	// The server's clock may be ahead of ours.
	return duration.ShortHumanDuration(max(u.now().Sub(since), 0))
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// colorOf returns the colour for the name of an operation or a state.
func colorOf(word string) color {
	switch word {
	case "create", "ok", "succeeded", "true":
		return green
	case "update", "ongoing", "unfinished":
		return yellow
	case "delete", "fail", "error", "failed", "damaged", "false":
		return red
	}
	return ""
}

// firstFew replaces the items beyond a limit with their count.
func firstFew(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}
