package scaffold

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/lists"
)

type helmfileRelease struct {
	Name         string   `yaml:"name"`
	Namespace    string   `yaml:"namespace"`
	Chart        string   `yaml:"chart"`
	Version      string   `yaml:"version"`
	Installed    *bool    `yaml:"installed"`
	Condition    string   `yaml:"condition"`
	Needs        []string `yaml:"needs"`
	helmSettings `yaml:",inline"`

	// Each item of these four is a path, or the content itself.
	Values       []any `yaml:"values"`
	Secrets      []any `yaml:"secrets"`
	MergePatches []any `yaml:"strategicMergePatches"`
	JSONPatches  []any `yaml:"jsonPatches"`

	Set       []helmfileSet  `yaml:"set"`
	SetString []helmfileSet  `yaml:"setString"`
	Rest      map[string]any `yaml:",inline"`

	file *helmfile
}

type helmfileSet struct {
	Name   string   `yaml:"name"`
	Value  string   `yaml:"value"`
	Values []string `yaml:"values"`
	File   string   `yaml:"file"`
}

// whyAbsent says why helmfile does not install a release, or nothing.
func (r helmfileRelease) whyAbsent() string {
	if r.Installed != nil && !*r.Installed {
		return "which has installed: false"
	}
	if on, _, _ := unstructured.NestedFieldNoCopy(r.file.Values, strings.Split(r.Condition, ".")...); on == false {
		return "whose condition " + r.Condition + " is false"
	}
	return ""
}

func (c *conversion) addRelease(r helmfileRelease) {
	app := c.addApp(r.Name, cmp.Or(r.Namespace, "default"))
	if r.Namespace == "" {
		app.mark("the release names no namespace, so it went to its context's; check this one")
	}
	if len(c.environmentOf) > 1 {
		app.set("environments", []string{c.environmentOf[r.KubeContext]})
	}
	defaults := r.file.Defaults
	if *cmp.Or(r.CreateNamespace, defaults.CreateNamespace, new(true)) {
		app.set("createNamespace", true)
	}
	setList(app, "needs", c.needs(app, r))
	c.addChart(app, r)
	setList(app, "values", c.values(app, r))
	addSet(app, r)
	setList(app, "patches", c.patches(app, r))
	if seconds := *cmp.Or(r.Timeout, defaults.Timeout, new(0)); seconds > 0 {
		app.set("waitTimeout", fmt.Sprint(seconds, "s"))
	}
	// For Helm 0 means no limit, and for deployer no history.
	if revisions := cmp.Or(r.HistoryMax, defaults.HistoryMax); revisions != nil && *revisions > 0 {
		app.set("historyMax", *revisions)
	} else if revisions != nil {
		app.mark("not carried over: an unlimited historyMax")
	}
	if *cmp.Or(r.Atomic, defaults.Atomic, new(false)) {
		app.set("rollbackOnFailure", true)
	}
	for _, key := range unused(r.Rest) {
		app.mark("not carried over: %s", key)
	}
}

func setList[T any](m *mapping, key string, list []T) {
	if len(list) > 0 {
		m.set(key, list)
	}
}

// needs reads helmfile's [[CONTEXT/]NAMESPACE/]NAME.
func (c *conversion) needs(app *mapping, r helmfileRelease) (needs []string) {
	for _, need := range r.Needs {
		var sameName, found []helmfileRelease
		for _, other := range c.releases {
			if other.KubeContext != r.KubeContext || other.Name != need[strings.LastIndex(need, "/")+1:] {
				continue
			}
			id := other.Namespace + "/" + other.Name
			if sameName = append(sameName, other); need == id || need == other.KubeContext+"/"+id || need == other.Name && other.Namespace == r.Namespace {
				found = append(found, other)
			}
		}
		switch {
		case len(sameName) == 1 && (len(found) == 1 || need == sameName[0].Name):
			needs = append(needs, sameName[0].Name)
		case len(found) == 1:
			needs = append(needs, cmp.Or(found[0].Namespace, "default")+"/"+found[0].Name)
		default:
			app.mark("not carried over: it needs %s, which is no app of its cluster", need)
		}
	}
	return needs
}

func (c *conversion) addChart(app *mapping, r helmfileRelease) {
	local := r.locate(r.Chart)
	switch {
	case exists(filepath.Join(local, "Chart.yaml")) || strings.HasSuffix(local, ".tgz") && exists(local):
		app.set("chart", c.path(r, r.Chart))
		return
	case exists(filepath.Join(local, "kustomization.yaml")):
		app.set("kustomize", c.path(r, r.Chart))
		return
	case r.Chart != "" && exists(local):
		app.set("files", []string{c.path(r, r.Chart)})
		return
	case strings.HasPrefix(r.Chart, "."):
		app.set("chart", c.path(r, r.Chart))
	default:
		addRemoteChart(app, r)
	}
	if r.Version != "" {
		app.set("version", r.Version)
	}
}

func addRemoteChart(app *mapping, r helmfileRelease) {
	prefix, name, _ := strings.Cut(r.Chart, "/")
	for _, repository := range r.file.Repositories {
		if repository.Name != prefix {
			continue
		}
		address, lostLogin := withoutLogin(repository.URL)
		if repository.OCI {
			app.set("chart", "oci://"+strings.TrimSuffix(strings.TrimPrefix(address, "oci://"), "/")+"/"+name)
		} else {
			app.set("chart", name)
			app.set("repo", address)
		}
		if keys := unused(repository.Rest); lostLogin || len(keys) > 0 {
			app.mark("not carried over: %s of the repository %s; 'helm repo add' and 'helm registry login' store them", cmp.Or(strings.Join(keys, ", "), "the credentials"), prefix)
		}
		return
	}
	address, lostLogin := withoutLogin(r.Chart)
	if app.set("chart", address); lostLogin || strings.Contains(address, "::") {
		app.mark("not carried over: how the chart is fetched; name a folder, a repository or a registry")
	}
}

var login = regexp.MustCompile(`//[^/]*@`)

func withoutLogin(address string) (string, bool) {
	return login.ReplaceAllString(address, "//"), login.MatchString(address)
}

func (r helmfileRelease) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.file.dir, path)
}

// path returns one of a release's paths as seen from the project file.
func (c *conversion) path(r helmfileRelease, path string) string {
	if strings.Contains(path, "://") {
		address, _ := withoutLogin(path)
		return literal(address)
	}
	from, _ := filepath.Abs(filepath.Dir(c.Draft.path))
	path, _ = filepath.Abs(r.locate(path))
	if relative, err := filepath.Rel(from, path); err == nil {
		path = filepath.ToSlash(relative)
	}
	return literal(path)
}

func (c *conversion) values(app *mapping, r helmfileRelease) (paths []string) {
	for i, item := range slices.Concat(r.Values, r.Secrets) {
		path, isPath := item.(string)
		content, isMap := item.(map[string]any)
		switch {
		case isPath && strings.HasSuffix(path, ".gotmpl"):
			// The path of the file that is still to be written keeps the app from being deployed without it.
			paths = append(paths, c.path(r, strings.TrimSuffix(path, ".gotmpl")))
			app.mark("not carried over: the template %s; write it as a plain file", path)
		case isPath:
			paths = append(paths, c.path(r, path))
		case i >= len(r.Values):
			paths = append(paths, "values/"+r.Name+".enc.yaml")
			app.mark("not carried over: an embedded secrets file; put its path in place of values/%s.enc.yaml", r.Name)
		case isMap:
			paths = append(paths, c.addValues(r.Name, content, nil))
			app.mark("%s holds embedded values, which helmfile may have decrypted; move any secret into a SOPS file before you commit it", paths[len(paths)-1])
			markReferences(app, paths[len(paths)-1], content)
		case item != nil:
			app.mark("not carried over: values[%d], which is neither a path nor a map", i)
		}
	}
	return paths
}

// markReferences tells of the values that helmfile fetches from a secret store.
func markReferences(app *mapping, where string, content any) {
	if strings.Contains(fmt.Sprint(content), "ref+") {
		app.mark("not carried over: the ref+ references in %s, which stay plain text; put their values into a SOPS file", where)
	}
}

func addSet(app *mapping, r helmfileRelease) {
	set := &mapping{node: &yaml.Node{Kind: yaml.MappingNode}}
	for i, item := range slices.Concat(r.Set, r.SetString) {
		read := typed
		if i >= len(r.Set) {
			read = func(text string) any { return literal(text) }
		}
		markReferences(app, "set "+item.Name, item)
		switch {
		case item.File != "":
			app.mark("not carried over: set %s from the file %s; put it into a values file", item.Name, item.File)
		case item.Values != nil:
			set.set(item.Name, lists.Map(item.Values, read))
		default:
			set.set(item.Name, read(item.Value))
		}
	}
	if len(set.node.Content) > 0 {
		app.set("set", set.node)
	}
}

// typed reads a value as --set does.
func typed(text string) any {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && (text == "0" || text[0] != '0') {
		return number
	}
	switch strings.ToLower(text) {
	case "true", "false":
		return strings.EqualFold(text, "true")
	case "null":
		return nil
	}
	return literal(text)
}

func (c *conversion) patches(app *mapping, r helmfileRelease) (patches []map[string]any) {
	text := func(content any) string { return literal(string(encode(nodeOf(content)))) }
	for i, item := range slices.Concat(r.MergePatches, r.JSONPatches) {
		path, isPath := item.(string)
		content, _ := item.(map[string]any)
		switch merges := i < len(r.MergePatches); {
		case merges && isPath && !strings.HasSuffix(path, ".gotmpl"):
			patches = append(patches, map[string]any{"path": c.path(r, path)})
		case merges && content != nil:
			patches = append(patches, map[string]any{"patch": text(content)})
		case content["patch"] != nil:
			patches = append(patches, map[string]any{"patch": text(content["patch"]), "target": content["target"]})
		default:
			app.mark("not carried over: the patch %s", cmp.Or(path, fmt.Sprint(i+1)))
		}
	}
	return patches
}
