package fields

import (
	"bytes"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/resources"
)

// Entry is one item of managedFields with its field set decoded.
type Entry struct {
	metav1.ManagedFieldsEntry
	Set *fieldpath.Set
}

// Applies reports whether this is the manager's Apply entry for the main resource.
func (e Entry) Applies(manager string) bool {
	return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

// Entries is the decoded managedFields of one object. Its methods never change a set in place.
type Entries []Entry

// Decode reads an object's managedFields.
func Decode(o *resources.Object) (Entries, error) {
	var entries Entries
	for _, item := range o.GetManagedFields() {
		entry := Entry{item, fieldpath.NewSet()}
		if item.FieldsV1 != nil {
			if err := entry.Set.FromJSON(bytes.NewReader(item.FieldsV1.GetRawBytes())); err != nil {
				return nil, fmt.Errorf("reading the fields of manager %q: %w", item.Manager, err)
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Encode returns the entries as managedFields, without those that own nothing.
func (es Entries) Encode() ([]metav1.ManagedFieldsEntry, error) {
	var items []metav1.ManagedFieldsEntry
	for _, entry := range es {
		if entry.Set.Empty() {
			continue
		}
		raw, err := entry.Set.ToJSON()
		if err != nil {
			return nil, err
		}
		item := entry.ManagedFieldsEntry
		item.FieldsType, item.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(raw))
		items = append(items, item)
	}
	return items, nil
}

// Where returns the entries that pass a test.
func (es Entries) Where(keep func(Entry) bool) Entries {
	return slices.DeleteFunc(slices.Clone(es), func(e Entry) bool { return !keep(e) })
}

// Owning returns the entries that list exactly this path.
func (es Entries) Owning(path fieldpath.Path) Entries {
	return es.Where(func(e Entry) bool { return e.Set.Has(path) })
}

// Union returns every field that the entries list.
func (es Entries) Union() *fieldpath.Set {
	union := fieldpath.NewSet()
	for _, entry := range es {
		union = union.Union(entry.Set)
	}
	return union
}

// Managers returns the distinct manager names, sorted.
func (es Entries) Managers() []string {
	var managers []string
	for _, entry := range es {
		managers = append(managers, entry.Manager)
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

// Applied returns the fields of a manager's Apply entry.
func (es Entries) Applied(manager string) *fieldpath.Set {
	return es.Where(func(e Entry) bool { return e.Applies(manager) }).Union()
}

// Move takes fields away from the entries for which from returns true, and adds them to a manager's Apply entry. It
// creates that entry at apiVersion if there is none.
func (es Entries) Move(set *fieldpath.Set, from func(Entry) bool, to, apiVersion string) Entries {
	if set.Empty() {
		return es
	}
	moved := slices.Clone(es)
	if !slices.ContainsFunc(moved, func(e Entry) bool { return e.Applies(to) }) {
		item := metav1.ManagedFieldsEntry{Manager: to, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion}
		moved = append(moved, Entry{item, fieldpath.NewSet()})
	}
	for i, entry := range moved {
		if entry.Applies(to) {
			moved[i].Set = entry.Set.Union(set)
		} else if from(entry) {
			moved[i].Set = entry.Set.Difference(set)
		}
	}
	return moved.Where(func(e Entry) bool { return !e.Set.Empty() })
}

// Equal reports whether two lists give the same fields to the same owners.
func (es Entries) Equal(other Entries) bool {
	return slices.EqualFunc(es, other, func(a, b Entry) bool {
		return a.Manager == b.Manager && a.Operation == b.Operation && a.APIVersion == b.APIVersion && a.Set.Equals(b.Set)
	})
}

// Paths returns copies of the members of a set, since the set's own iterator reuses its slices.
func Paths(set *fieldpath.Set) []fieldpath.Path {
	var paths []fieldpath.Path
	set.Iterate(func(path fieldpath.Path) { paths = append(paths, path.Copy()) })
	return paths
}

// Select returns the members of a set that pass a test.
func Select(set *fieldpath.Set, keep func(fieldpath.Path) bool) *fieldpath.Set {
	return fieldpath.NewSet(slices.DeleteFunc(Paths(set), func(path fieldpath.Path) bool { return !keep(path) })...)
}

// Below returns the members of a set at or below a path.
func Below(set *fieldpath.Set, prefix fieldpath.Path) *fieldpath.Set {
	return Select(set, func(path fieldpath.Path) bool { return Covers(prefix, path) })
}

// Present returns a set with a path and everything that content has below it.
// It does not look into lists, so a list is one field.
func Present(content map[string]any, path fieldpath.Path) *fieldpath.Set {
	set := fieldpath.NewSet(path)
	children, _ := Value(content, path).(map[string]any)
	for key := range children {
		set = set.Union(Present(content, append(path.Copy(), fieldpath.FieldNameElement(key))))
	}
	return set
}

// Merged joins the entries that have the same manager, operation, subresource and API version.
func (es Entries) Merged() Entries {
	owner := func(e Entry) [4]string { return [4]string{e.Manager, string(e.Operation), e.Subresource, e.APIVersion} }
	return lists.Map(lists.GroupBy(es, owner), func(same []Entry) Entry { return Entry{same[0].ManagedFieldsEntry, Entries(same).Union()} })
}

// ByDeployTool reports whether the entry is of another tool that writes manifests.
func (e Entry) ByDeployTool() bool {
	switch e.Manager {
	case "kapp", "helm", "kubectl-client-side-apply", "kubectl-create":
		return true
	case "kubectl", "kubectl-last-applied":
		return e.Operation == metav1.ManagedFieldsOperationApply
	}
	return false
}
