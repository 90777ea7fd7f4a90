// Package refusal is the error of a plan or an apply that declines to write. It tells
// a program why, for which objects, and which options would let it go on.
package refusal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// Reason says which check has refused.
type Reason string

// The reasons.
const (
	ClaimInUse     Reason = "claim-in-use"    // a volume claim would be replaced while pods mount it
	Conflict       Reason = "conflict"        // another manager's field would be taken
	DataLoss       Reason = "data-loss"       // a volume, a Namespace, a CRD or a part of one would go
	EmptyInput     Reason = "empty-input"     // all of an app or an environment would be pruned
	Forecast       Reason = "forecast"        // pods that the plan waits for would not start
	GeneratedValue Reason = "generated-value" // a value that a chart made at random would be lost
	Immutable      Reason = "immutable"       // only a replacement can make an update
	Locked         Reason = "locked"          // another process is changing the app
	MissingSecret  Reason = "missing-secret"  // a chart looks up a Secret that an earlier app has not made
	Needed         Reason = "needed"          // another app needs a Namespace or CRD that would go
	Ownership      Reason = "ownership"       // an object or an app is somebody else's
	Protected      Reason = "protected"       // an object is annotated as protected
	SecretChange   Reason = "secret-change"   // a Secret's values would change as it is adopted
	Stale          Reason = "stale"           // the plan is no longer the one that was approved
	TooManyDeletes Reason = "too-many-deletes"
	Unreadable     Reason = "unreadable" // objects cannot be read or listed
)

// Error is one refusal. A plan may have several, joined: errors.As finds the first, and [All] each.
type Error struct {
	Reason Reason
	// Objects is empty where the refusal is of a whole app, or of objects that could not be listed.
	Objects []resources.Key
	// Consent holds the options that accept what was refused. It is empty if none does.
	Consent []option.Name
	Err     error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// All returns every refusal in an error.
func All(err error) (all []*Error) {
	switch err := err.(type) { //nolint:errorlint // errors.As would stop at the first
	case *Error:
		return []*Error{err}
	case interface{ Unwrap() error }:
		return All(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, joined := range err.Unwrap() {
			all = append(all, All(joined)...)
		}
	}
	return all
}

// Errorf returns a refusal whose Consent is the arguments of type [option.Name].
// To name an option that does not consent, pass its String.
func Errorf(reason Reason, format string, args ...any) *Error {
	e := &Error{Reason: reason, Err: fmt.Errorf(format, args...)}
	for _, arg := range args {
		if name, consents := arg.(option.Name); consents {
			e.Consent = append(e.Consent, name)
		}
	}
	return e
}

// List collects what a check objects to.
type List []Item

// Item is a line of a refusal. Its Object is zero if the line is not about one.
type Item struct {
	Object resources.Key
	Text   string
	// Consent is set where it differs from item to item.
	Consent option.Name
}

// Addf adds a line about an object.
func (l *List) Addf(object resources.Key, format string, args ...any) {
	*l = append(*l, Item{Object: object, Text: fmt.Sprintf(format, args...)})
}

// Sorted returns the items in the order of their text.
func (l List) Sorted() List {
	return slices.SortedFunc(slices.Values(l), func(a, b Item) int { return strings.Compare(a.Text, b.Text) })
}

// Refuse returns the lines between a heading and advice, or nil if there are none. The advice is formatted as by [Errorf].
func (l List) Refuse(reason Reason, heading, advice string, args ...any) error {
	if len(l) == 0 {
		return nil
	}
	e, lines := Errorf(reason, advice, args...), []string{heading + ":"}
	seen := sets.New(resources.Key{})
	for _, item := range l {
		lines = append(lines, "- "+item.Text)
		if !seen.Has(item.Object) {
			seen.Insert(item.Object)
			e.Objects = append(e.Objects, item.Object)
		}
		if item.Consent != "" && !slices.Contains(e.Consent, item.Consent) {
			e.Consent = append(e.Consent, item.Consent)
		}
	}
	if advice != "" {
		lines = append(lines, e.Error())
	}
	e.Err = errors.New(strings.Join(lines, "\n"))
	return e
}
