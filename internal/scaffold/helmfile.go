package scaffold

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
)

const maxHelmfileBytes = 16 << 20

// helmfile is one document of what `helmfile build` prints. Rest holds the keys that have no field.
type helmfile struct {
	Filepath     string `yaml:"filepath"`
	Namespace    string `yaml:"namespace"`
	KubeContext  string `yaml:"kubeContext"`
	Environments map[string]struct {
		KubeContext string `yaml:"kubeContext"`
	} `yaml:"environments"`
	Defaults struct {
		helmSettings `yaml:",inline"`
		Rest         map[string]any `yaml:",inline"`
	} `yaml:"helmDefaults"`
	Repositories []struct {
		Name string         `yaml:"name"`
		URL  string         `yaml:"url"`
		OCI  bool           `yaml:"oci"`
		Rest map[string]any `yaml:",inline"`
	} `yaml:"repositories"`
	Releases []helmfileRelease `yaml:"releases"`
	Values   map[string]any    `yaml:"renderedvalues"`
	Rest     map[string]any    `yaml:",inline"`

	// dir is what its paths are relative to.
	dir string
}

// helmSettings stand in helmDefaults and in a release.
type helmSettings struct {
	KubeContext     string `yaml:"kubeContext"`
	CreateNamespace *bool  `yaml:"createNamespace"`
	Atomic          *bool  `yaml:"atomic"`
	Timeout         *int   `yaml:"timeout"`
	HistoryMax      *int   `yaml:"historyMax"`
}

// spentKeys need no counterpart: the build has used them up, they only pick releases, or deployer always does as they say.
var spentKeys = []string{
	"helmBinary", "kustomizeBinary", "templates", "bases", "values", "commonLabels", "labels", "helmfiles", "inherit", "chartPath",
	"wait", "waitForJobs", "skipDeps", "skipRefresh", "disableValidation", "disableValidationOnInstall", "disableOpenAPIValidation",
}

// unused returns the keys that are set and that the project has no place for. It never returns a value, which may be a password.
func unused(rest map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rest)), func(key string) bool {
		return slices.Contains(spentKeys, key) || slices.Contains([]string{"<nil>", "false", "0", "", "[]", "map[]"}, fmt.Sprint(rest[key]))
	})
}

// Settings name what a draft cannot learn from its input.
type Settings struct {
	// Path is where the project file goes.
	Path, Name string
	// Environment and Context may be empty.
	Environment, Context string
}

// FromHelmfile drafts a project from what `helmfile build` printed.
func FromHelmfile(name string, input io.Reader, settings Settings) (*Draft, error) {
	files, err := readHelmfiles(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\nGive it what 'helmfile -e ENV build' prints.", name, err)
	}
	c := &conversion{Draft: newDraft(settings.Path, settings.Name), environmentOf: map[string]string{}}
	environment, err := chooseEnvironment(files, settings.Environment)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		for _, key := range unused(file.Rest) {
			c.root.mark("not carried over: %s", key)
		}
		for _, key := range unused(file.Defaults.Rest) {
			c.root.mark("not carried over: helmDefaults.%s", key)
		}
		for _, release := range file.Releases {
			release.file = file
			release.KubeContext = cmp.Or(release.KubeContext, file.KubeContext, file.Environments[environment].KubeContext, file.Defaults.KubeContext)
			release.Namespace = cmp.Or(file.Namespace, release.Namespace)
			if why := release.whyAbsent(); why != "" {
				c.root.mark("not carried over: the release %s, %s", release.Name, why)
			} else {
				c.releases = append(c.releases, release)
			}
		}
	}
	c.addEnvironments(environment, settings.Context)
	for _, release := range c.releases {
		c.addRelease(release)
	}
	return c.Draft, nil
}

var sourceComment = regexp.MustCompile(`(?m)^#  Source: (.+?)\r?$`)

func readHelmfiles(input io.Reader) ([]*helmfile, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxHelmfileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxHelmfileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxHelmfileBytes>>20)
	}
	var files []*helmfile
	sources := sourceComment.FindAllSubmatch(data, -1)
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var file *helmfile
		if err := stream.Decode(&file); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		} else if file == nil {
			continue
		}
		// The comment has the whole path, which means nothing on another machine.
		if file.dir = filepath.Dir(file.Filepath); len(files) < len(sources) && exists(string(sources[len(files)][1])) {
			file.dir = filepath.Dir(string(sources[len(files)][1]))
		}
		files = append(files, file)
	}
	if !slices.ContainsFunc(files, func(file *helmfile) bool { return len(file.Releases) > 0 }) {
		return nil, errors.New("it has no releases")
	}
	return files, nil
}

// chooseEnvironment has to ask, because the build lists every environment and does not say which one it used.
func chooseEnvironment(files []*helmfile, asked string) (string, error) {
	names := sets.New[string]()
	for _, file := range files {
		names = names.Union(sets.KeySet(file.Environments))
	}
	if asked == "" && len(names) > 1 {
		return "", fmt.Errorf("The helmfile has the environments %s; name the one that was built with -e.", strings.Join(sets.List(names), ", "))
	}
	only, _ := names.PopAny()
	return cmp.Or(asked, only, "default"), nil
}

// conversion turns releases into apps.
type conversion struct {
	*Draft
	releases []helmfileRelease
	// environmentOf has an environment for each context, since all clusters of one run the same apps.
	environmentOf map[string]string
}

func (c *conversion) addEnvironments(name, currentContext string) {
	for _, release := range c.releases {
		context, environment := release.KubeContext, Label(name, "default")
		if c.environmentOf[context] != "" {
			continue
		}
		if len(c.environmentOf) > 0 {
			environment = Label(name+"-"+cmp.Or(context, "current"), "other")
		}
		c.environmentOf[context] = environment
		if cluster := c.addEnvironment(environment, cmp.Or(context, currentContext)); context == "" {
			cluster.mark("the helmfile names no context; check this one, since a project never uses the current context")
		}
	}
}
