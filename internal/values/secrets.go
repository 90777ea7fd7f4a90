package values

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
)

// SecretLeaves returns the leaves of a tree that are secret.
func SecretLeaves(tree any) (found []Scalar) {
	MapLeaves(tree, func(_ Path, leaf any) any {
		if scalar, _ := leaf.(Scalar); scalar.Secret {
			found = append(found, scalar)
		}
		return nil
	})
	return found
}

// Secrets returns what to mask of a chart's values, and the Other of each text that has one. It leaves out
// the secrets that the values do not use, since the result is stored with the app.
func Secrets(tree any) (secrets []redact.Value, others map[string]string) {
	others, seen := map[string]string{}, sets.New[redact.Value]()
	add := func(value redact.Value) {
		if !seen.Has(value) {
			secrets, seen[value] = append(secrets, value), sets.Empty{}
		}
	}
	manifest.MapScalars(tree, func(path string, leaf any) any {
		scalar, _ := leaf.(Scalar)
		if !scalar.Secret {
			return nil
		}
		value := redact.Given(scalar.Value, path)
		for _, part := range Searchable(scalar) {
			if part.Text != scalar.Text {
				add(part)
			}
		}
		if scalar.Other != "" {
			// The rest of a text that holds a secret may be common, so objects are not searched for it.
			others[scalar.Text], value.Traced = scalar.Other, len(scalar.Holds) > 0 && !slices.Contains(scalar.Holds, scalar.Text)
		}
		add(value)
		return nil
	})
	// A stored release is compared with this list, so the order is fixed.
	slices.SortStableFunc(secrets, func(a, b redact.Value) int {
		return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Field.Path, b.Field.Path))
	})
	return secrets, others
}

// Searchable returns the secrets that some leaves hold, as far as they are long enough to be searched for.
func Searchable(leaves ...Scalar) (found []redact.Value) {
	for _, scalar := range leaves {
		for _, part := range scalar.Holds {
			if len(part) >= redact.MinLength {
				found = append(found, redact.Value{Text: part})
			}
		}
	}
	return found
}

// Hide masks secret leaves in an error's message.
func Hide(err error, secrets []Scalar) error {
	if err == nil {
		return nil
	}
	var all []redact.Value
	for _, scalar := range secrets {
		for _, text := range append(slices.Clip(scalar.Holds), scalar.Text) {
			all = append(all, redact.Value{Text: text})
		}
	}
	return redact.New(all).Error(err)
}

func same(leaf, other any) bool {
	return other != nil && reflect.DeepEqual(AsScalar(leaf).Value, AsScalar(other).Value)
}

// Sealed returns the variables of an encrypted file with a stand-in for each secret one, or nil if the file does not show its keys.
func Sealed(encrypted []byte) map[string]any {
	tree, err := File{Parse: ParseVariables}.parse(encrypted)
	if _, asBytes := tree["data"].(Scalar); err != nil || !sops.IsEncrypted(encrypted) || asBytes && len(tree) == 2 {
		return nil
	}
	delete(tree, "sops")
	return MapLeaves(tree, func(_ Path, leaf any) any {
		if strings.HasPrefix(AsScalar(leaf).Text, redact.CipherPrefix) {
			return secret("sealed")
		}
		return leaf
	}).(map[string]any)
}

// markDecrypted marks the leaves that the encrypted file does not show.
func markDecrypted(plain, encrypted map[string]any) map[string]any {
	return MapLeaves(plain, func(path Path, leaf any) any {
		if same(leaf, path.in(encrypted)) {
			return leaf
		}
		return secret(leaf)
	}).(map[string]any)
}

// markDependent marks the leaves of a template's output that are others, or missing, once the secrets are varied or longer.
// Of what a secret boolean changes only that counts which spells a boolean, since it may switch whole parts on.
func markDependent(plain, varied, longer, negated map[string]any, secrets []Scalar) map[string]any {
	return MapLeaves(plain, func(path Path, leaf any) any {
		scalar, other := AsScalar(leaf), path.in(varied)
		counts := tellsLength(scalar.Text, AsScalar(other).Text, AsScalar(path.in(longer)).Text)
		if same(leaf, other) && !counts {
			other = path.in(negated)
			if other == nil || same(leaf, other) || !strings.Contains(scalar.Text, "true") && !strings.Contains(scalar.Text, "false") {
				return leaf
			}
		}
		scalar.Secret, scalar.Holds = true, dependentKeys(path, plain, varied)
		if _, isText := scalar.Value.(string); isText && !counts {
			scalar.Other, _ = AsScalar(other).Value.(string)
		}
		for _, source := range secrets {
			for _, part := range source.Holds {
				if strings.Contains(scalar.Text, part) {
					scalar.Holds = append(scalar.Holds, part)
				}
			}
		}
		return scalar
	}).(map[string]any)
}

var word = regexp.MustCompile(`[\pL\pN]+`)

// tellsLength reports whether a text, or a word of it, stays with other secrets and changes with longer ones.
func tellsLength(plain, varied, longer string) bool {
	words := func(text string) sets.Set[string] { return sets.New(word.FindAllString(text, -1)...) }
	return plain != longer && (plain == varied || !words(longer).IsSuperset(words(plain).Intersection(words(varied))))
}

// dependentKeys returns the key on a path that has another in its place once the secrets are varied.
func dependentKeys(path Path, plain, varied map[string]any) []string {
	for i, step := range path {
		ours, _ := path[:i].in(plain).(map[string]any)
		theirs, _ := path[:i].in(varied).(map[string]any)
		if key, isKey := step.(string); isKey && theirs[key] == nil && len(ours) == len(theirs) {
			return []string{key}
		}
	}
	return nil
}
