package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// templateRule says where the versioned objects that it matches are referred to.
type templateRule struct {
	Matchers matchers `json:"resourceMatchers"`
	Affected struct {
		References []objectReference `json:"objectReferences"`
	} `json:"affectedResources"`
}

type objectReference struct {
	pathRule
	NameKey string `json:"nameKey,omitempty"`
}

// eachReference visits the maps in which a holder may name an object that the rule is about.
func (r *templateRule) eachReference(holder *subject, visit func(ref map[string]any, nameKey string)) {
	for _, reference := range r.Affected.References {
		if reference.Matchers.match(holder) {
			reference.Path.eachMap(holder.content, func(ref map[string]any) { visit(ref, cmp.Or(reference.NameKey, "name")) })
		}
	}
}

// RewriteReferences changes the holder's references to a versioned object from baseName to newName, in place.
func (c *Config) RewriteReferences(holder, versioned *resources.Object, baseName, newName string) error {
	from, target := subjectOf(holder), subjectOf(versioned)
	target.Name = baseName
	for _, rule := range c.Template {
		if rule.Matchers.match(&target) {
			rule.eachReference(&from, func(ref map[string]any, nameKey string) {
				if refersTo(ref, nameKey, from.Namespace, &target) {
					ref[nameKey] = newName
				}
			})
		}
	}
	return rewriteExplicit(holder, &target, newName)
}

// ReferredNames returns the names in all of the holder's references that RewriteReferences could change.
func (c *Config) ReferredNames(holder *resources.Object) (sets.Set[string], error) {
	from, referred := subjectOf(holder), sets.New[string]()
	for _, rule := range c.Template {
		rule.eachReference(&from, func(ref map[string]any, nameKey string) { referred.Insert(manifest.String(ref, nameKey)) })
	}
	var errs []error
	for _, key := range annotationFamily(holder, names.VersionedExplicitRef) {
		ref, err := parseExplicit(manifest.Annotation(holder, key))
		referred.Insert(manifest.String(ref, "name"))
		errs = append(errs, annotationError(holder, key, err))
	}
	return referred, errors.Join(errs...)
}

// refersTo reports whether every field that a reference sets matches the target. Its namespace defaults to heldIn.
func refersTo(ref map[string]any, nameKey, heldIn string, target *subject) bool {
	says := func(key, otherwise string) string { return cmp.Or(manifest.String(ref, key), otherwise) }
	if target.Namespace == "" {
		heldIn = ""
	}
	return says(nameKey, "") == target.Name &&
		says("namespace", heldIn) == target.Namespace &&
		says("kind", target.Kind) == target.Kind &&
		says("apiVersion", target.apiVersion) == target.apiVersion
}

func rewriteExplicit(holder *resources.Object, target *subject, newName string) error {
	var errs []error
	for _, key := range annotationFamily(holder, names.VersionedExplicitRef) {
		ref, err := parseExplicit(manifest.Annotation(holder, key))
		if err == nil && refersTo(ref, "name", holder.GetNamespace(), target) {
			ref["name"] = newName
			var text []byte
			text, err = yaml.Marshal(ref)
			manifest.SetAnnotation(holder, key, string(text))
		}
		errs = append(errs, annotationError(holder, key, err))
	}
	return errors.Join(errs...)
}

func parseExplicit(text string) (map[string]any, error) {
	var ref map[string]any
	if err := yaml.Unmarshal([]byte(text), &ref); err != nil {
		return nil, err
	}
	for _, key := range []string{"apiVersion", "kind", "name"} {
		if manifest.String(ref, key) == "" {
			return nil, errors.New("needs apiVersion, kind and name")
		}
	}
	return ref, nil
}

// annotationFamily returns the object's annotation keys that are base or base.ANYTHING, sorted.
func annotationFamily(o *resources.Object, base string) []string {
	var keys []string
	for key := range manifest.Map(o.Object, "metadata", "annotations") {
		if rest, ok := strings.CutPrefix(key, base); ok && (rest == "" || rest[0] == '.') {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// annotationError adds an annotation's name and source line to an error. It returns nil for nil.
func annotationError(o *resources.Object, key string, err error) error {
	if err == nil {
		return nil
	}
	return o.At(".metadata.annotations."+key).Errorf("annotation %s: %w", key, err)
}
