package diff

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// namedField finds the field in the errors that carry no causes.
var namedField = regexp.MustCompile(`unknown field "([^"]+)"|Go struct field \w*\.(\S+) of type|(\.\S+): (?:field not declared|expected|duplicate entries)`)

// errInvalidForCRD means that a manifest does not fit a CRD that the server has yet to see.
var errInvalidForCRD = errors.New("it does not fit the CRD in the input")

// explain gives each misspelt field and wrong type of a manifest its own line. The server reports
// only the first, in terms of Go types. A lenient plan keeps the server's words.
func (f *Factory) explain(ctx context.Context, in Input, err error) error {
	var mistakes typed.ValidationErrors
	if !f.options.Lenient && (cluster.IsMalformed(err) || errors.Is(err, errInvalidForCRD)) {
		if schema, err := f.schema(ctx, &Change{Desired: in.Desired, input: in}); err == nil {
			mistakes = schema.Mistakes(in.Desired)
		}
	}
	if len(mistakes) == 0 {
		return locate(in.Desired, err)
	}
	lines := map[string]*resources.Object{}
	for _, mistake := range mistakes {
		lines[mistake.Path] = in.Desired.At(mistake.Path)
	}
	slices.SortStableFunc(mistakes, func(a, b typed.ValidationError) int { return lines[a.Path].Source.Line - lines[b.Path].Source.Line })
	errs := lists.Map(mistakes, func(m typed.ValidationError) error { return lines[m.Path].Errorf("%s", describeMistake(m)) })
	return redact.Reworded(err, errors.Join(errs...).Error())
}

// describeMistake leaves out the value, which may be a secret.
func describeMistake(mistake typed.ValidationError) string {
	problem, _, _ := strings.Cut(mistake.ErrorMessage, ", got ")
	switch problem {
	case "field not declared in schema":
		return "unknown field " + mistake.Path
	case "expected string":
		return mistake.Path + " must be a string"
	case "expected numeric (int or float)":
		return mistake.Path + " must be a number"
	}
	return mistake.Path + ": " + problem
}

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
