package redact

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// A user who may not read an app's stored secret values cannot mask them by searching. So the app's record lists the
// fields in which they appear, and those are masked whole. Each is named by its last two keys, as in ".env.value", so
// that a pod's fields match its template's.

// Fields returns the fields of an object that hold a secret value. It leaves out a Secret's data, which is masked anyway.
func (r *Redactor) Fields(o *resources.Object) []string {
	if r == nil {
		return nil
	}
	var fields []string
	w := r.walker(o, Placeholders{})
	w.found = func(at place) {
		if manifest.Kind(o) != manifest.Secret || strings.HasPrefix(at.path, ".metadata.") {
			fields = append(fields, at.lastTwo)
		}
	}
	w.mapping(o.Object, place{})
	slices.Sort(fields)
	return slices.Compact(fields)
}

// Finds reports whether any field of an object holds a secret value, a Secret's data too.
func (r *Redactor) Finds(o *resources.Object) (found bool) {
	w := r.walker(o, Placeholders{})
	w.found = func(place) { found = true }
	w.mapping(o.Object, place{})
	return found
}

// WithFields returns a Redactor that also hides these fields whole, in every object.
func (r *Redactor) WithFields(fields []string) *Redactor {
	if len(fields) == 0 {
		return r
	}
	with := Redactor{index: &index{}, inObjects: &index{}}
	if r != nil {
		with = *r
	}
	with.fields = slices.Concat(with.fields, fields)
	return &with
}
