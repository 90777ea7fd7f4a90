package guard

import (
	"errors"
	"slices"
	"strings"
)

// unreadable refuses to deploy a manifest whose object may not be read, since it might be another app's.
func unreadable(p Plan) error {
	return errors.Join(slices.SortedFunc(slices.Values(p.Unreadable), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })...)
}
