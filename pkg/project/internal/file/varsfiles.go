package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/option"
)

// Override sets variables over all that the file has. Each is NAME=VALUE.
func (f *File) Override(assignments []string) error {
	for _, assignment := range assignments {
		name, text, found := strings.Cut(assignment, "=")
		if !found {
			return fmt.Errorf("%s takes NAME=VALUE", option.Vars)
		}
		value, err := parseOverride(text)
		if err = errors.Join(checkVarName(name), err); err != nil {
			return fmt.Errorf("%s %s: %w", option.Vars, name, err)
		}
		f.overrides = append(f.overrides, binding{name, value})
	}
	return nil
}

// parseOverride reads YAML only where a text starts like a list, a map or a quoted string, so that "a: b #c" stays a text.
func parseOverride(text string) (any, error) {
	if strings.IndexAny(text, `[{"'`) != 0 {
		tree, _ := values.TreeOf(&yaml.Node{Kind: yaml.ScalarNode, Value: text}) // a node without a tag always decodes
		scalar, _ := tree.(values.Scalar)
		scalar.Text = text
		return values.Scalar{Value: scalar.Typed(), Text: text}, nil
	}
	var document yaml.Node
	if aliases.Check([]byte(text)) != nil || yaml.Unmarshal([]byte(text), &document) != nil {
		return nil, errors.New("a value that starts with a bracket or a quote is YAML, and this one is not valid; put a text in quotes")
	}
	return values.TreeOf(document.Content[0])
}

// scope is the variables of an environment or of one of its clusters.
type scope struct {
	// given are those of the file. The overrides and the built-in ones come on top.
	given                map[string]any
	environment, context string
	// incomplete means that a file of variables could not be read.
	incomplete bool
	// lenient lets variables be missing although all files were read.
	lenient bool
}

func (f *File) templateScope(s scope) *values.Scope {
	all := s.given
	for _, b := range f.overrides {
		all = values.Merge(all, assign(all, b.name, b.value))
	}
	return &values.Scope{Variables: all, Environment: s.environment, Context: s.context}
}

func (f *File) decoderIn(s scope) *decoder {
	d := newDecoder(&f.Mistakes)
	d.vars, d.incomplete = values.Merge(f.templateScope(s).Variables, map[string]any{"environment": s.environment}), s.incomplete || s.lenient
	if s.context != "" {
		d.vars["context"] = s.context
	}
	return d
}

// with adds some files of variables to a scope, and then vars. A file's path, and a template, can use all that comes before it.
func (f *File) with(ctx context.Context, s scope, files []VarsFile, vars Vars) scope {
	f.decryptAhead(ctx, s, files, vars)
	for _, file := range files {
		if s.incomplete {
			break
		}
		tree, read := f.readVars(ctx, s, file, vars)
		s.given, s.incomplete = values.Merge(s.given, tree), !read
	}
	s.given = values.Merge(s.given, vars)
	return s
}

// decryptAhead decrypts files side by side, as far as their paths are known already, since each may wait for a key
// service. Whoever reads one afterwards reports its mistakes.
func (f *File) decryptAhead(ctx context.Context, s scope, files []VarsFile, beside Vars) {
	if len(files) < 2 || s.incomplete {
		return
	}
	s.given = values.Merge(s.given, beside)
	d := f.quietly(f.decoderIn(s))
	paths := lists.Map(files, func(file VarsFile) Text { return d.publicText(file.Path, "a path") })
	_ = cluster.Each(paths, func(_ int, path Text) error {
		// A pipe could be read only once.
		if info, err := os.Stat(f.Path(path)); err == nil && info.Mode().IsRegular() && !path.Unresolved {
			f.Loader.Decrypt(ctx, f.Path(path))
		}
		return nil
	})
}

// quietly returns a decoder whose mistakes nobody hears of.
func (f *File) quietly(d *decoder) *decoder {
	quiet := *d
	quiet.mistakes = &Mistakes{files: f.files, found: map[mistake]bool{}}
	return &quiet
}

func (f *File) readVars(ctx context.Context, s scope, file VarsFile, beside Vars) (tree map[string]any, read bool) {
	// The vars beside the list win over its files, so they are known already.
	s.given = values.Merge(s.given, beside)
	path := f.decoderIn(s).publicText(file.Path, "a path")
	switch {
	case path.Unresolved || path.Line == 0:
		return nil, false
	case file.Optional && f.isAbsent(path):
		return nil, true
	case !f.checkPath(path):
		return nil, false
	case f.undecrypted != nil && values.IsTemplate(path.Value):
		f.Addf(path.Line, "%s may use the variables of a file that cannot be decrypted", path.Value)
		return nil, false
	}
	content, err := values.ReadFile(f.Path(path))
	if err != nil {
		f.Addf(path.Line, "%v", err)
		return nil, false
	}
	document, err := f.Loader.Load(ctx, values.File{
		Name: f.Path(path), Content: content, Dir: f.Dir(path.Line), Scope: f.templateScope(s), Parse: values.ParseVariables,
	})
	if err != nil && f.SecretsOptional && !values.IsTemplate(path.Value) {
		if sealed := values.Sealed(content); sealed != nil {
			f.undecrypted = err
			return sealed, true
		}
	}
	if err != nil {
		f.addLocated(path.Line, err)
		return nil, false
	}
	f.VarsFiles = append(f.VarsFiles, f.Path(path))
	return document.Tree, true
}

// Err returns the mistakes, which may follow from a file that could not be decrypted.
func (f *File) Err() error {
	if err := f.Mistakes.Err(); err != nil {
		return errors.Join(f.undecrypted, err)
	}
	return nil
}
