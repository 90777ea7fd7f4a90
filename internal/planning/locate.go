package planning

import (
	"regexp"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

// namedField finds the field in the errors that carry no causes.
var namedField = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+) of type|(\.\S+): (?:field not declared|expected|duplicate entries)`)

// locate puts the file and line of the offending field before an error.
func locate(o *resources.Object, err error) error {
	if err == nil {
		return nil
	}
	if causes := refusedFields(err); len(causes) > 0 {
		o = o.At(causes[0])
	} else if match := namedField.FindStringSubmatch(err.Error()); match != nil {
		o = o.At(match[1] + match[2] + match[3])
	}
	return o.Errorf("%w", err)
}

// refusedFields returns the fields that the server names in a refusal, with a leading dot.
func refusedFields(err error) []string {
	var paths []string
	if details := cluster.Status(err).Details; details != nil {
		for _, cause := range details.Causes {
			if cause.Field != "" && cause.Field != "<nil>" {
				paths = append(paths, "."+cause.Field)
			}
		}
	}
	return paths
}
