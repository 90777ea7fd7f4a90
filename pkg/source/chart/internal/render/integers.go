package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// withIntegers changes values from a record of Helm's in place. The record has only floats, while --set gave integers.
// Templates print the two differently from a million on, so what they printed tells which it was.
func withIntegers(value any, printed string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withIntegers(item, printed)
		}
	case []any:
		for i, item := range value {
			value[i] = withIntegers(item, printed)
		}
	case float64:
		whole := int64(value)
		if value == math.Trunc(value) && strings.Contains(printed, strconv.FormatInt(whole, 10)) && !strings.Contains(printed, fmt.Sprint(value)) {
			return whole
		}
	}
	return value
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
