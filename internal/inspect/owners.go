package inspect

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// Ownership says who manages one field.
type Ownership struct {
	// Field is written as the server prints it in a conflict.
	Field string
	// Managers are plain names for applies, and otherwise say how the field
	// was written, as in "kubectl (update, scale)".
	Managers []string
}

// Owners returns the managers of each leaf field, sorted by field.
func Owners(o *resources.Object) ([]Ownership, error) {
	entries, err := fields.Decode(o)
	if err != nil {
		return nil, o.Errorf("%w", err)
	}
	var owners []Ownership
	for _, path := range fields.Paths(entries.Union().Leaves()) {
		owners = append(owners, Ownership{path.String(), sets.List(sets.New(lists.Map(entries.Owning(path), describeManager)...))})
	}
	slices.SortFunc(owners, func(a, b Ownership) int { return strings.Compare(a.Field, b.Field) })
	return owners, nil
}

func describeManager(entry fields.Entry) string {
	var how []string
	if entry.Operation == metav1.ManagedFieldsOperationUpdate {
		how = append(how, "update")
	}
	if entry.Subresource != "" {
		how = append(how, entry.Subresource)
	}
	if len(how) == 0 {
		return entry.Manager
	}
	return entry.Manager + " (" + strings.Join(how, ", ") + ")"
}
