// Package scaffold writes a first project file, from a cluster or from a helmfile.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/manifest/syntax"
	"github.com/deployer/deployer/pkg/project"
)

const schemaFile = "deployer.schema.json"

// Settings name what a draft cannot learn from its input.
type Settings struct {
	// Path is where the project file goes.
	Path, Name string
	// Environment, Context and Namespace may be empty.
	Environment, Context, Namespace string
	// Namespaces are those of the kubeconfig's contexts.
	Namespaces map[string]string
}

// Draft is a project file and its values files, not yet written.
type Draft struct {
	// Apps counts the apps, and Marks lists what a person has to finish, as the file's comments do.
	Apps  int
	Marks []string
	// Blocked lists why apps cannot be deployed, as their `todo` does.
	Blocked []string

	// section is the whole file, and root what compose has made of it.
	section
	root *yaml.Node
	path string
	// files are by their path from the project file.
	files map[string][]byte
}

func newDraft(settings Settings) *Draft {
	fields := map[string]any{"apiVersion": "deployer/v1", "kind": "Project", "name": settings.Name}
	return &Draft{section: section{fields: fields}, path: settings.Path, files: map[string][]byte{}}
}

// compose makes the file of its parts. Each environment is a section.
func (d *Draft) compose(environments map[string]any, apps []*section) {
	d.fields["environments"], d.fields["apps"], d.Marks = &section{fields: environments}, apps, nil
	d.root = d.nodeOf(&d.section)
}

// literal keeps text from being read as a variable.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func (d *Draft) addValues(app string, values any, comments []string) string {
	return d.addFile("values", app, ".yaml", encode(values, comments...))
}

// addFile adds a file under a name that is free, and returns its path.
func (d *Draft) addFile(folder, base, extension string, content []byte) string {
	// A name from a helmfile is not checked, and must not lead out of the folder.
	base = strings.NewReplacer("/", "-", `\`, "-").Replace(base)
	name := path.Join(folder, base+extension)
	for n := 2; d.files[name] != nil || exists(d.locate(name)); n++ {
		name = path.Join(folder, fmt.Sprintf("%s-%d%s", base, n, extension))
	}
	d.files[name] = content
	return literal(name)
}

func encode(value any, comments ...string) (text []byte) {
	for _, comment := range comments {
		text = fmt.Appendln(text, "#", oneLine(comment))
	}
	body, err := syntax.Format(value)
	if err != nil {
		panic(err) // Every value here was decoded from YAML or JSON.
	}
	return append(text, body...)
}

func (d *Draft) locate(name string) string { return filepath.Join(filepath.Dir(d.path), name) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// CheckFree refuses a project file that exists.
func CheckFree(path string) error {
	if exists(path) {
		return fmt.Errorf("%s exists, and init overwrites nothing\nMove it away, or name another file with --project.", path)
	}
	return nil
}

// Write creates the files, the project file last, and returns their paths. It overwrites nothing.
func (d *Draft) Write() (written []string, err error) {
	if !exists(d.locate(schemaFile)) {
		if d.files[schemaFile], err = project.Schema(); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		// Values may hold a secret that nothing here can recognise.
		mode := fs.FileMode(0o600)
		if name == schemaFile {
			mode = 0o644
		}
		if err := create(d.locate(name), d.files[name], mode); err != nil {
			return written, err
		}
		written = append(written, d.locate(name))
	}
	return append(written, d.path), create(d.path, encode(d.root, "yaml-language-server: $schema="+schemaFile), 0o644)
}

func create(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// Label makes a project's or an environment's name of any text, such as a folder's or a context's.
func Label(text, fallback string) string {
	text = strings.Join(notInLabel.Split(text, -1), "-")
	if text = strings.Trim(text[max(len(text)-validation.LabelValueMaxLength, 0):], "-_."); text != "" {
		return text
	}
	return fallback
}

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
