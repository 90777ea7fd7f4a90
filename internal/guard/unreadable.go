package guard

import (
	"errors"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// unreadable refuses to deploy a manifest whose object may not be read, since it might be another app's.
func unreadable(p Plan) error {
	var errs []error
	for key, err := range p.Unreadable {
		errs = append(errs, &refusal.Error{Reason: refusal.Unreadable, Objects: []resources.Key{key}, Err: err})
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}
