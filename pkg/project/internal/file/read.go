package file

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/aliases"
	"github.com/deployer/deployer/internal/manifest/syntax"
	"github.com/deployer/deployer/internal/values"
)

const maxFileBytes = 4 << 20

// File is a project file as it was written, and the mistakes found in it so far.
type File struct {
	Project
	Mistakes
	// Loader decrypts and fetches for all of the project's variables and values.
	Loader values.Loader
	// VarsFiles are the files of variables that have been read.
	VarsFiles []string

	// SecretsOptional lets a file of variables stay encrypted if it cannot be decrypted. Only values and patches can hold a secret
	// text, so work that renders nothing needs no key.
	SecretsOptional bool

	overrides   []binding
	undecrypted error
}

// Read fails only for a file that cannot be parsed at all. Other mistakes are collected.
func Read(path string) (*File, error) {
	f := &File{Mistakes: Mistakes{found: map[mistake]bool{}}}
	if parsed, err := f.readInto(path, &f.Project); err != nil {
		return nil, fmt.Errorf("reading the project: %w", err)
	} else if !parsed {
		return nil, f.Err()
	}
	f.include()
	f.checkEnvironments()
	d := newDecoder(&f.Mistakes)
	for i, app := range f.Apps {
		f.Apps[i] = f.Defaults.under(d, app)
		f.checkShape(f.Apps[i])
	}
	return f, nil
}

// readInto decodes a file's one document. If it cannot be parsed, that is a mistake and no error.
func (f *File) readInto(path string, into any) (parsed bool, _ error) {
	opened, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxFileBytes+1))
	if err != nil {
		return false, err
	}
	before := 0
	if len(f.files) > 0 {
		before = f.files[len(f.files)-1].end + 1
	}
	// No file has more lines than this, whatever ends them.
	f.files = append(f.files, source{path, before, before + len(data) + 1})
	root := f.parse(data, before)
	if root != nil {
		shiftLines(root, before)
		newDecoder(&f.Mistakes).decode(root, reflect.ValueOf(into).Elem(), "the file", root.Line)
	}
	return root != nil, nil
}

func (f *File) parse(data []byte, before int) *yaml.Node {
	if len(data) > maxFileBytes {
		f.Addf(before, "the file is larger than %d MiB", maxFileBytes>>20)
		return nil
	}
	if err := aliases.Check(data); err != nil {
		f.Addf(before, "%s", err)
		return nil
	}
	if line, cause := syntax.Misread(data); line > 0 {
		f.Addf(before+line, "invalid YAML: %s", cause)
		return nil
	}
	switch documents, err := syntax.Documents(data); {
	case err != nil:
		f.addSyntaxError(err, data, before)
	case len(documents) == 0:
		f.Addf(before, "the file is empty")
	case len(documents) > 1:
		f.Addf(before+documents[1].Line, "a project file has one document, and this is a second")
	default:
		return documents[0].Content[0]
	}
	return nil
}

var (
	syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// bareVariable is an unquoted ${ inside brackets or braces, where YAML takes its brace for a map's.
	bareVariable = regexp.MustCompile(`(?m)^[^#\n]*[^$][\[{][^"'\n]*\$\{`)
)

func (f *File) addSyntaxError(err error, data []byte, before int) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	hint := ""
	if found := bareVariable.FindIndex(data); found != nil {
		hint = fmt.Sprintf("; inside [] or {}, as on line %d, a value with a variable needs quotes", 1+bytes.Count(data[:found[1]], []byte("\n")))
	}
	if at, cause := syntax.Failure(data); at > 0 {
		line, hint = at, "; "+cause
	}
	f.Addf(before+line, "invalid YAML: %s%s", parts[2], hint)
}
