package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/deployer/deployer/internal/redact"
)

// Kustomize quotes a generator's literals and lines when it refuses one, and takes the rest of a broken value for a
// key, which a plan would show. So they are checked here first, and an error gives only the place.

func (f *files) checkSecretGenerator(kustomization string, generator types.GeneratorArgs) {
	for i, literal := range generator.LiteralSources {
		if key, _, found := strings.Cut(literal, "="); !found || !isKey(key) {
			f.failure = cmp.Or(f.failure, fmt.Errorf("%s: literal %d of the secretGenerator %s is not KEY=VALUE", shortPath(kustomization), i+1, generator.Name))
		}
	}
	for _, name := range append([]string{generator.EnvSource}, generator.EnvSources...) {
		if path, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(kustomization), name)); err == nil {
			f.envFiles[path] = true
		}
	}
}

func checkEnvFile(text []byte) error {
	seen := map[string]bool{}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		switch key, _, _ := strings.Cut(line, "="); {
		case !utf8.ValidString(line):
			return fmt.Errorf("line %d is not UTF-8", i+1)
		case key == "" || key[0] == '#':
		case !isKey(key):
			return fmt.Errorf("line %d is not KEY=VALUE; a value of several lines needs a file of its own", i+1)
		case seen[key]:
			return fmt.Errorf("line %d repeats a key", i+1)
		default:
			seen[key] = true
		}
	}
	return nil
}

func isKey(key string) bool { return len(validation.IsConfigMapKey(key)) == 0 }

// quotedInput matches where Kustomize's other errors print a plugin's settings, literals, a line, a patch or a whole object.
var quotedInput = regexp.MustCompile("(?s)(with config:) `.*?\n`|" +
	`(literal sources|invalid utf8 bytes|SM or JSON patch from|both an SM and JSON patch|in object)\W.*|\{"apiVersion".*`)

func withoutQuotedInput(err error) error {
	if text := err.Error(); quotedInput.MatchString(text) {
		return errors.New(quotedInput.ReplaceAllString(text, "$1$2 "+redact.Mask{}.Note()))
	}
	return err
}
