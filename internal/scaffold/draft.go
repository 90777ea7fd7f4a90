// Package scaffold writes a first project file, from a cluster or from a helmfile.
package scaffold

import (
	"bytes"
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

	"github.com/deployer/deployer/pkg/project"
)

const schemaFile = "deployer.schema.json"

// Draft is a project file and its values files, not yet written.
type Draft struct {
	// Apps counts the apps, and Marks lists what a person has to finish, as the file's comments do.
	Apps  int
	Marks []string
	// Blocked lists why apps cannot be deployed, as their `todo` does.
	Blocked []string

	path               string
	root               *mapping
	environments, apps *yaml.Node
	// files are by their path from the project file.
	files map[string][]byte
}

func newDraft(path, name string) *Draft {
	d := &Draft{path: path, files: map[string][]byte{}, environments: &yaml.Node{Kind: yaml.MappingNode}, apps: &yaml.Node{Kind: yaml.SequenceNode}}
	d.root = &mapping{draft: d, node: &yaml.Node{Kind: yaml.MappingNode}}
	d.root.set("apiVersion", "deployer/v1")
	d.root.set("kind", "Project")
	d.root.set("name", name)
	d.root.set("environments", d.environments)
	d.root.set("apps", d.apps)
	return d
}

// mapping is a YAML map that keeps its order and takes comments.
type mapping struct {
	draft *Draft
	// title starts its marks in the draft's list.
	title string
	node  *yaml.Node
}

func nodeOf(value any) *yaml.Node {
	if node, ok := value.(*yaml.Node); ok {
		return node
	}
	node := &yaml.Node{}
	if err := node.Encode(value); err != nil {
		panic(err) // Every value here was decoded from YAML or JSON.
	}
	return node
}

func (m *mapping) set(key string, value any) {
	m.node.Content = append(m.node.Content, nodeOf(key), nodeOf(value))
}

// mark leaves a comment above the map.
func (m *mapping) mark(format string, args ...any) {
	text := oneLine(fmt.Sprintf(format, args...))
	m.node.HeadComment = strings.TrimSpace(m.node.HeadComment + "\n# TODO: " + text)
	m.draft.Marks = appendNew(m.draft.Marks, m.title+text)
}

// oneLine keeps a name from ending its comment.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// addEnvironment adds an environment of one cluster, and returns that cluster.
func (d *Draft) addEnvironment(name, context string) *mapping {
	cluster := &mapping{d, "environment " + name + ": ", &yaml.Node{Kind: yaml.MappingNode}}
	cluster.set("context", literal(context))
	environment := &mapping{node: &yaml.Node{Kind: yaml.MappingNode}}
	environment.set("clusters", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{cluster.node}})
	(&mapping{node: d.environments}).set(name, environment.node)
	return cluster
}

func (d *Draft) addApp(name, namespace string) *mapping {
	app := &mapping{d, name + ": ", &yaml.Node{Kind: yaml.MappingNode}}
	app.set("name", name)
	app.set("namespace", namespace)
	d.Apps, d.apps.Content = d.Apps+1, append(d.apps.Content, app.node)
	return app
}

// literal keeps text from being read as a variable.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func (d *Draft) addValues(app string, values any, comments []string) string {
	return d.addFile("values", app, ".yaml", encode(nodeOf(values), comments...))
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

func encode(node *yaml.Node, comments ...string) []byte {
	var text bytes.Buffer
	for _, comment := range comments {
		text.WriteString("# " + oneLine(comment) + "\n")
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		panic(err) // as in nodeOf
	}
	return text.Bytes()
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
	return append(written, d.path), create(d.path, encode(d.root.node, "yaml-language-server: $schema="+schemaFile), 0o644)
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
