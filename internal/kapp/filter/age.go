package filter

import (
	"fmt"
	"time"
)

// Age selects what is older or younger than a duration. The zero Age selects everything.
type Age struct {
	limit          time.Duration
	older, younger bool
}

// ParseAge reads "5m-" (younger than) or "500h+" (older than). Empty text gives the zero Age.
func ParseAge(text string) (Age, error) {
	if text == "" {
		return Age{}, nil
	}
	last := len(text) - 1
	limit, err := time.ParseDuration(text[:last])
	age := Age{limit: limit, older: text[last] == '+', younger: text[last] == '-'}
	if err != nil || limit < 0 || age.older == age.younger {
		return Age{}, fmt.Errorf(`age %q must be a duration and a sign, such as "5m-" (younger) or "500h+" (older)`, text)
	}
	return age, nil
}

// Matches reports whether a creation time passes the filter. A manifest has none and always passes: if it were left out
// of a deploy while its live object is selected, that object would be pruned.
func (a Age) Matches(created, now time.Time) bool {
	switch {
	case created.IsZero():
		return true
	case a.older:
		return now.Sub(created) >= a.limit
	case a.younger:
		return now.Sub(created) <= a.limit
	}
	return true
}
