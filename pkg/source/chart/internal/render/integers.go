package render

import (
	"fmt"
	"math"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// withIntegers returns values from a record of Helm's with their integers. The record has only floats, while --set gave integers.
// Templates print the two differently from a million on, so what they printed tells which it was.
func withIntegers(values map[string]any, printed string) map[string]any {
	return manifest.MapScalars(values, func(_ string, scalar any) any {
		number, isFloat := scalar.(float64)
		if isFloat && number == math.Trunc(number) && strings.Contains(printed, fmt.Sprint(int64(number))) && !strings.Contains(printed, fmt.Sprint(number)) {
			return int64(number)
		}
		return scalar
	}).(map[string]any)
}

// printed returns the text of the objects' fields, with that of Secrets decoded.
func printed(objects []*resources.Object) string {
	var text strings.Builder
	for _, o := range objects {
		for _, scalar := range manifest.Scalars(o) {
			text.WriteString(scalar.Text + "\n")
		}
	}
	return text.String()
}
