package kustomize

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sops"
	"github.com/deployer/deployer/pkg/resources"
)

// copiesFields matches a kustomization that can copy a field, or a part of one, to another object.
var copiesFields = regexp.MustCompile(`\b(replacements|vars|transformers)"?\s*:`)

// searchSuffices reports whether each decrypted value is long enough to be found wherever it lands, or stays in its Secret.
func searchSuffices(values []redact.Value) bool {
	return !slices.ContainsFunc(values, func(v redact.Value) bool { return len(v.Text) < redact.MinLength && v.Field.Kind != "Secret" })
}

// dependents builds again with other values in place of the decrypted ones, where a search could miss one.
func (f *files) dependents(dir string, objects []*resources.Object) []redact.Value {
	values, copies := f.decrypter.Values(), false
	for path, text := range f.texts {
		copies = copies || len(values) > 0 && isKustomization(path) && copiesFields.Match(text)
	}
	if !copies && (!f.beyondSecrets || searchSuffices(values)) {
		return nil
	}
	other := newFiles(f.ctx)
	other.decrypter = f.decrypter.Varied()
	others, err := other.build(dir)
	if err != nil {
		others = nil
	}
	return redact.NewPublic(values, func() []any { return asOnDisk(slices.Collect(maps.Keys(f.texts))) }).Dependent(objects, others)
}

// asOnDisk returns the texts of files without decrypting them. One that cannot be read makes no word public.
func asOnDisk(paths []string) (texts []any) {
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		texts = append(texts, string(text))
	}
	return texts
}

// dependents patches again with other values in place of the decrypted ones, where a search could miss one.
func (p patchSet) dependents(ctx context.Context, decrypter *sops.Decrypter, objects, patched []*resources.Object) []redact.Value {
	if searchSuffices(decrypter.Values()) {
		return nil
	}
	others, _ := p.applyAll(ctx, objects, decrypter.Varied()) // without them only public words are shown
	return redact.NewPublic(decrypter.Values(), func() (input []any) {
		for _, o := range objects {
			input = append(input, o.Object)
		}
		for _, patch := range p.List {
			text, _ := readPatch(patch)
			input = append(input, string(text))
		}
		return input
	}).Dependent(patched, others)
}
