package kapp

import (
	"errors"
	"fmt"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// WriteError is kapp's error for a create or an update that the server has refused.
func WriteError(o *resources.Object, update bool, says error) error {
	op, doing := "create", "Creating"
	if update {
		op, doing = "update", "Updating"
	}
	return fmt.Errorf("%s %s: %s resource %s: %w", op, o, doing, o, says)
}

// GroupValidation puts the loader's errors about a missing kind, version or name under kapp's heading.
func GroupValidation(err error) error {
	var items []string
	var others []error
	for _, mistake := range unjoin(err) {
		at, located := mistake.(*resources.Error) //nolint:errorlint // a wrapper may be there to hide secret values
		if located && errors.Is(at, resources.ErrEmptyField) {
			items = append(items, at.Err.Error())
		} else {
			others = append(others, mistake)
		}
	}
	if len(items) == 0 {
		return err
	}
	return errors.Join(manifest.ErrorList("Validation errors", items), errors.Join(others...))
}

// unjoin undoes errors.Join, at any depth.
func unjoin(err error) (errs []error) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	for _, part := range joined.Unwrap() {
		errs = append(errs, unjoin(part)...)
	}
	return errs
}
