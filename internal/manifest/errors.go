package manifest

import (
	"errors"
	"strings"
)

// ErrorList returns one error that lists lines under a heading, or nil if there are no lines.
func ErrorList(heading string, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	return errors.New(heading + ":\n- " + strings.Join(lines, "\n- "))
}
