package chart

import (
	"encoding/json"
	"errors"

	"helm.sh/helm/v4/pkg/strvals"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/deployer/deployer/internal/values"
)

// Setting is one value at a path as --set takes it. An integer stays one, as with --set.
// With --set-json it would become a float, and 20261229 would be printed as 2.0261229e+07.
type Setting struct {
	Path  string
	Value any
}

// EscapeKey makes one step of a Setting's path from a map's key.
func EscapeKey(key string) string { return values.Path{key}.String() }

func (s Setting) into(given map[string]any) error {
	value, err := asJSON(s.Value)
	if err != nil {
		return err
	}
	return setAt(s.Path, value, given)
}

func setAt(path string, value any, into map[string]any) error {
	// Only the parser of --set-file lets its caller supply the value.
	const placeholder = "value"
	return strvals.ParseIntoFile(path+"="+placeholder, into, func(given []rune) (any, error) {
		if string(given) != placeholder {
			return nil, errors.New(`write an = in a key as \=`)
		}
		return value, nil
	})
}

// asJSON returns a copy made of JSON's types, in which whole numbers are integers.
func asJSON[T any](value T) (copied T, _ error) {
	text, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(text, &copied)
	}
	return copied, err
}
