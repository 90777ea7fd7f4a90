package redact

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/resources"
)

// Known gathers the secret values that an app meets in its input and its state. It is safe for concurrent use.
type Known struct {
	mu       sync.Mutex
	values   sets.Set[Value]
	names    sets.Set[string]
	redactor *Redactor
}

// NewKnown takes names that stay readable.
func NewKnown(names ...string) *Known {
	return &Known{values: sets.New[Value](), names: sets.New(names...)}
}

// Add takes more values, and objects whose names stay readable. It returns the Redactor for all so far.
func (k *Known) Add(values []Value, objects []*resources.Object) *Redactor {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.values.Insert(values...); k.values.Len() == 0 {
		return nil
	}
	for _, o := range objects {
		key := o.Key()
		k.names.Insert(key.Name, key.Namespace, key.Kind, strings.ToLower(key.Kind), key.Group)
	}
	k.redactor = New(k.values.UnsortedList(), k.names.UnsortedList()...)
	return k.redactor
}

// Redactor returns the one for all values so far.
func (k *Known) Redactor() *Redactor {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.redactor
}

// WithDataOf returns a Redactor that also hides what the Secrets among some objects hold. Nothing
// else tells a password that was given as a plain value.
func (k *Known) WithDataOf(objects []*resources.Object) *Redactor {
	k.mu.Lock()
	defer k.mu.Unlock()
	values, names := k.values.UnsortedList(), k.names.UnsortedList()
	for _, o := range objects {
		names = append(names, o.GetName())
		for _, text := range SecretData(o) {
			if len(text) >= MinLength {
				values = append(values, Value{Text: text})
			}
		}
	}
	return New(values, names...)
}

// maxFormerBytes bounds the stored values that have left the input. The oldest go first.
const maxFormerBytes = 1 << 20

// Merge returns the values that have left the input, as far as they fit, and then the input's.
func Merge(stored, given []Value) []Value {
	seen := sets.New(given...)
	var former []Value
	size := 0
	for _, value := range slices.Backward(stored) {
		traced := value
		traced.Traced = true
		if seen.Has(value) || seen.Has(traced) {
			continue
		}
		// The field may hold something public from now on.
		value.Sole = value.Sole && value.Text == ""
		if size += len(value.Text) + len(value.Field.Path); size <= maxFormerBytes && !seen.Has(value) {
			former = append(former, value)
			seen.Insert(value)
		}
	}
	slices.Reverse(former)
	return append(former, given...)
}
