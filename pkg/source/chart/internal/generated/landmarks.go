package generated

import (
	"strings"

	"github.com/deployer/deployer/internal/redact"
)

// landmark is fixed text that tells a result from the others in its field.
type landmark struct {
	precision int
	text      string
}

// landmarks returns those of each part that is a call's result.
func landmarks(parts []part) [][]landmark {
	marks, entries, counts := make([][]landmark, len(parts)), entriesOf(parts), map[string]int{}
	for i, p := range parts {
		if p.call != nil {
			for _, lines := range linesBefore(parts, i) {
				counts[lines]++
			}
		}
	}
	// If the text ends with a result, the lines after any other are about the next one.
	last := len(parts) - 1
	endsInResult := last < 0 || parts[last].random || len(redact.Words(parts[last].text)) == 0
	for i, p := range parts {
		if p.call == nil {
			continue
		} else if entries[i].path != "" {
			marks[i] = append(marks[i], landmark{inDocument, entries[i].path})
		}
		if entries[i].repeated {
			continue
		} else if name := nameOnLine(parts, i); name != "" {
			marks[i] = append(marks[i], landmark{afterLabel, name})
		}
		after, before := "", linesBefore(parts, i)
		if !endsInResult {
			after = linesAfter(parts, i, 2)
		}
		for j, lines := range before {
			if counts[lines] == 1 || j == len(before)-1 && after != "" {
				marks[i] = append(marks[i], landmark{betweenLines, lines + "\x00" + after})
			}
		}
	}
	return marks
}

// nameOnLine returns a result's label, or else what follows it on its line. That of htpasswd holds its user itself.
func nameOnLine(parts []part, i int) string {
	before := label(parts, i)
	if c := parts[i].call; c.Function == "htpasswd" {
		return before + c.arguments[0].String()
	} else if after := redact.Words(linesAfter(parts, i, 1)); before == "" && len(after) > 0 {
		return "\x00" + strings.Join(after, " ")
	}
	return before
}

// linesBefore returns the fixed text before a part with one line, two lines and so on, as far as a user's entry may reach.
func linesBefore(parts []part, i int) (texts []string) {
	const reach = 8
	if i == 0 || parts[i-1].random {
		return []string{""}
	}
	lines := strings.Split(parts[i-1].text, "\n")
	for count := range min(len(lines), reach) {
		texts = append(texts, strings.Join(lines[len(lines)-1-count:], "\n"))
	}
	return texts
}

// linesAfter returns some lines of the fixed text after a part.
func linesAfter(parts []part, i, count int) string {
	if i+1 == len(parts) || parts[i+1].random {
		return ""
	}
	lines := strings.Split(parts[i+1].text, "\n")
	return strings.Join(lines[:min(len(lines), count)], "\n")
}
