package chart

import (
	"encoding/base64"
	"maps"
	"slices"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/pkg/resources"
)

// publicKeys hold words such as "postgres", whose masking would hide images and labels.
var publicKeys = []string{"username", "user", "host", "database", "namespace"}

// secretData returns a Secret's values in plain, and nothing for another object or nil.
func secretData(o *resources.Object) map[string]string {
	if o == nil || manifest.Kind(o) != manifest.Secret {
		return nil
	}
	data := map[string]string{}
	for key := range manifest.Map(o.Object, "data") {
		data[key] = decoded(manifest.String(o.Object, "data", key))
	}
	for key := range manifest.Map(o.Object, "stringData") {
		data[key] = manifest.String(o.Object, "stringData", key)
	}
	return data
}

// secrets returns the values of the Secrets that the lookups gave.
func (a *lookupAnswers) secrets() (values []redact.Value) {
	texts := sets.New[string]()
	for _, o := range slices.Concat(slices.Collect(maps.Values(a.given))...) {
		for key, text := range secretData(o) {
			switch {
			case len(text) < redact.MinLength || slices.Contains(publicKeys, key):
			case utf8.ValidString(text):
				texts.Insert(text)
			default:
				// The values are stored as JSON, which would alter these bytes.
				texts.Insert(base64.StdEncoding.EncodeToString([]byte(text)))
			}
		}
	}
	for _, text := range sets.List(texts) {
		values = append(values, redact.Value{Text: text})
	}
	return values
}

// printedSecrets returns the looked-up values that the templates printed and no call accounts for.
// The app stores what it masks, and must not copy each Secret that a chart merely lists.
func (a *lookupAnswers) printedSecrets(files map[string]string, notes string, calls map[string]source.Call) []redact.Value {
	values, recorded := a.secrets(), secretsOf(calls)
	all := redact.New(values)
	texts := slices.DeleteFunc(append(slices.Collect(maps.Values(files)), notes), func(text string) bool { return all.Text(text) == text })
	return slices.DeleteFunc(values, func(value redact.Value) bool {
		if slices.ContainsFunc(recorded, func(other redact.Value) bool { return other.Text == value.Text }) {
			return true
		}
		one := redact.New([]redact.Value{value})
		return !slices.ContainsFunc(texts, func(text string) bool { return one.Text(text) != text })
	})
}
