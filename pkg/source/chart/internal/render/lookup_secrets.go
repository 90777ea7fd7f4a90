package render

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// forTemplate returns a copy of an object that a lookup has found, since templates may change it.
func (l *liveObjects) forTemplate(o *resources.Object) (_ map[string]any, err error) {
	marked := o
	if l.target.AsUnderHelm != nil {
		if marked, err = l.target.AsUnderHelm(o); err != nil {
			return nil, err
		}
	}
	content := runtime.DeepCopyJSON(marked.Object)
	if manifest.Kind(o) != manifest.Secret {
		return content, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.otherSecrets {
		l.shown = append(l.shown, o)
		return content, nil
	}
	for key, text := range redact.SecretData(o) {
		if !redact.IsPublicKey(key) {
			manifest.EnsureMap(content, "data")[key] = base64.StdEncoding.EncodeToString([]byte(redact.Vary(text).(string)))
		}
	}
	return content, nil
}

// withOtherSecrets returns the same cluster with other values in its Secrets, and the values that templates have got so far.
func (l *liveObjects) withOtherSecrets() (*liveObjects, []redact.Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	other := &liveObjects{target: l.target, read: l.read, managers: l.managers, otherSecrets: true}
	other.target.Foresee = nil
	return other, valuesOf(l.shown)
}

// secrets returns the values of the Secrets that the lookups gave.
func (a *lookupAnswers) secrets() []redact.Value {
	return valuesOf(slices.Concat(slices.Collect(maps.Values(a.given))...))
}

func valuesOf(objects []*resources.Object) []redact.Value {
	var values []redact.Value
	for o := range sets.New(objects...) {
		values = append(values, redact.ValuesOf(o)...)
	}
	slices.SortFunc(values, func(a, b redact.Value) int { return strings.Compare(a.Text, b.Text) })
	return slices.Compact(values)
}

// printedSecrets returns the looked-up values that the templates printed and no call accounts for.
// The app stores what it masks, and must not copy each Secret that a chart merely lists.
func (a *lookupAnswers) printedSecrets(files map[string]string, notes string, calls map[string]chartstate.Call) []redact.Value {
	values, recorded := a.secrets(), generated.Secrets(calls)
	values = slices.DeleteFunc(values, func(value redact.Value) bool {
		// Only a second render tells where a short one has landed.
		return len(value.Text) < redact.MinLength || slices.ContainsFunc(recorded, func(other redact.Value) bool { return other.Text == value.Text })
	})
	all := redact.New(values)
	texts := slices.DeleteFunc(append(slices.Collect(maps.Values(files)), notes), func(text string) bool { return all.Text(text) == text })
	return slices.DeleteFunc(values, func(value redact.Value) bool {
		one := redact.New([]redact.Value{value})
		return !slices.ContainsFunc(texts, func(text string) bool { return one.Text(text) != text })
	})
}
