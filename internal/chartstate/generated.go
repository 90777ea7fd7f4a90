package chartstate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// Call is one call of a template function that gives another result each time.
type Call struct {
	Function string `json:"function"`
	// Arguments is their fingerprint, and Result is JSON.
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result"`
	// Places are fingerprints of where the result lands.
	Places []string `json:"places,omitempty"`
	// Retired means that the chart does not have those places at present.
	Retired bool `json:"retired,omitempty"`
	// Derived means that the result was made from other values, and goes stale with them.
	Derived bool `json:"derived,omitempty"`
	// Volatile means that each revision gets another result, and InName that it is part of an object's name.
	Volatile bool `json:"volatile,omitempty"`
	InName   bool `json:"inName,omitempty"`
	// Unknown means that the live objects were made with another result, which was not recorded.
	Unknown bool `json:"unknown,omitempty"`
}

// RetiredID returns the id of a call that has no position among the chart's calls.
func RetiredID(c Call) string { return "retired " + digest.Of(c.Places) }

// Field is a field of a rendered object. Its path is one of [manifest.Scalars].
type Field struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Path      string `json:"path"`
}

// FieldOf returns a field of the object with this key.
func FieldOf(key resources.Key, path string) Field {
	return Field{key.Group, key.Kind, key.Namespace, key.Name, path}
}

// Key returns the key of the field's object. It has the release's namespace even if the kind has none.
func (f Field) Key() resources.Key {
	return resources.Key{Group: f.Group, Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}
}

// Generated is a field that holds a value which the chart made at random.
type Generated struct {
	Field
	// Digest, if set, fingerprints that value.
	Digest string `json:"digest,omitempty"`
	// Drawn means that this render made the value, unasked.
	Drawn bool `json:"drawn,omitempty"`
	// Replaces means that a value which the live field holds would be lost.
	Replaces bool `json:"replaces,omitempty"`
}

// Regenerate says which generated values the user wants anew.
type Regenerate struct {
	All bool `json:"all,omitempty"`
	// Keys are written as SECRET/KEY.
	Keys []string `json:"keys,omitempty"`
}

// Has reports whether it covers a field of the object of this name.
func (r Regenerate) Has(name, path string) bool {
	key, isData := strings.CutPrefix(path, "data.")
	return r.All || isData && slices.Contains(r.Keys, name+"/"+key)
}

// Gives reports whether a text is among the release's values or defaults.
func (r *Release) Gives(text string) bool { return holds(r.Values, text) || holds(r.Defaults, text) }

func holds(value any, text string) bool {
	switch value := value.(type) {
	case string:
		return value == text
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holds(item, text) })
	case map[string]any:
		for _, item := range value {
			if holds(item, text) {
				return true
			}
		}
		return false
	}
	number, _ := json.Marshal(value) // values are JSON by construction
	return string(number) == text
}

// minPassword is the length below which a value is not taken for a generated one.
const minPassword = 8

// GeneratedIn returns a function that gives the paths of the generated values in a live Secret.
// place gives a rendered object's key in the cluster.
func (r *Release) GeneratedIn(app string, place func(resources.Key) resources.Key) func(*resources.Object) []string {
	paths := map[resources.Key][]string{}
	for _, g := range r.Generated {
		key := place(g.Key())
		paths[key] = append(paths[key], g.Path)
	}
	return func(secret *resources.Object) []string {
		// What a hook made outlasts the hook's template.
		if found := paths[secret.Key()]; r.Traced && (len(found) > 0 || manifest.Annotation(secret, "helm.sh/hook") == "") {
			return found
		}
		return r.likelyGenerated(app, secret)
	}
}

// likelyGenerated is for values whose origin was not recorded. Those count that are one word or a PEM text, and were not given.
func (r *Release) likelyGenerated(app string, secret *resources.Object) (paths []string) {
	for key, text := range redact.SecretData(secret) {
		isWord := len(text) >= minPassword && !strings.ContainsAny(text, " \n") && !strings.Contains(text, "://") && !strings.Contains(text, app)
		if (isWord || strings.HasPrefix(text, "-----BEGIN")) && !redact.IsPublicKey(key) && !r.Gives(text) {
			paths = append(paths, "data."+key)
		}
	}
	slices.Sort(paths)
	return paths
}
