package kapp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// ServerSays stands before the API server's own words in an error.
const ServerSays = "API server says: "

// WriteError is kapp's error for a create or an update that the server has refused.
func WriteError(o *resources.Object, update bool, says string) error {
	op, doing := "create", "Creating"
	if update {
		op, doing = "update", "Updating"
	}
	return fmt.Errorf("%s %s: %s resource %s: %s%s", op, o, doing, o, ServerSays, says)
}

// GroupValidation puts the loader's errors about a missing kind, version or name under kapp's heading.
func GroupValidation(err error) error {
	if err == nil {
		return nil
	}
	missing := regexp.MustCompile(`Expected '\S+' on resource .* to be non-empty .*`)
	var items []string
	var others []error
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if item := missing.FindString(line); item != "" {
			items = append(items, item)
		} else {
			others = append(others, errors.New(line))
		}
	}
	if len(items) == 0 {
		return err
	}
	return errors.Join(manifest.ErrorList("Validation errors", items), errors.Join(others...))
}
