package scaffold

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/deployer/deployer/internal/scaffold/internal/helmfile"
)

func (e *entry) path(actual string, at ...any) string {
	return e.c.relocate(e.State, actual, e.text(at...))
}

// isLocal reports whether the chart is a path, as helmfile tells.
func (e *entry) isLocal() bool {
	return strings.HasPrefix(e.Chart, ".") || filepath.IsAbs(e.Chart) || e.Chart != "" && exists(e.State.Locate(e.Chart))
}

func (e *entry) addChart() {
	switch local := e.State.Locate(e.Chart); {
	case !e.isLocal():
		e.addRemoteChart()
	case exists(filepath.Join(local, "Chart.yaml")) || strings.HasSuffix(local, ".tgz") || !exists(local):
		e.fields["chart"] = e.path(e.Chart, "chart")
	case exists(filepath.Join(local, "kustomization.yaml")):
		e.fields["kustomize"] = e.path(e.Chart, "chart")
	default:
		e.fields["files"] = []any{e.path(e.Chart, "chart")}
	}
}

// repository returns the one that the chart's name starts with, its index or -1, and the rest of the name.
func (e *entry) repository() (_ helmfile.Repository, index int, name string) {
	prefix, name, _ := strings.Cut(e.Chart, "/")
	if index = slices.IndexFunc(e.State.Repositories, func(r helmfile.Repository) bool { return r.Name == prefix }); index < 0 {
		return helmfile.Repository{}, index, e.Chart
	}
	return e.State.Repositories[index], index, name
}

// chartAt returns the keys chart and repo, for a repository's address that may be empty.
func chartAt(address string, oci bool, name string) (chart, repo string) {
	address = withoutLogin(address)
	if name = withoutLogin(name); oci {
		return "oci://" + strings.TrimSuffix(strings.TrimPrefix(address, "oci://"), "/") + "/" + name, ""
	}
	return name, address
}

func (e *entry) addRemoteChart() {
	repository, i, name := e.repository()
	written, cut := strings.CutPrefix(e.text("chart"), repository.Name+"/")
	switch {
	case i < 0:
		written = e.text("chart")
	case cut || written == withheld:
	case slices.ContainsFunc(e.Node.At("chart").Variables(), isPrivate):
		written = withheld
	default:
		// The variable holds the repository's name too, which the project does not know.
		written = literal(name)
		e.c.note("charts that variables named as REPO/NAME are written out, and no longer follow those variables")
	}
	chart, repo := chartAt(e.target.text(e.State.Root.At("repositories", i, "url")), repository.OCI, written)
	e.set("chart", chart)
	e.set("repo", repo)
	e.set("version", e.text("version"))
	if keys := unused(repository.Rest); login.MatchString(repository.URL) || len(keys) > 0 {
		e.note("not carried over: %s of the repository %s; 'helm repo add' and 'helm registry login' store them", cmp.Or(strings.Join(keys, ", "), "the credentials"), repository.Name)
	}
	if login.MatchString(e.Chart) || strings.Contains(e.Chart, "::") || strings.HasPrefix(e.Chart, "git+") {
		e.block("not carried over: how the chart is fetched; name a folder, a repository or a registry")
	}
	e.set("plainHTTP", e.PlainHTTP || e.State.Defaults.PlainHTTP || repository.PlainHTTP)
	if *cmp.Or(e.Verify, new(repository.Verify || *cmp.Or(e.State.Defaults.Verify, new(false)))) {
		e.fields["verify"] = true
		if node := cmp.Or(e.Node.At("keyring"), e.State.Root.At("repositories", i, "keyring"), e.State.Root.At("helmDefaults", "keyring")); node != nil {
			e.fields["keyring"] = e.c.relocate(e.State, fmt.Sprint(node.Value), e.target.text(node))
		}
	}
}

func (e *entry) addValues() {
	var all []any
	optional := helmfile.IsOptional(cmp.Or(e.MissingFileHandler, e.State.MissingFileHandler))
	for i, node := range slices.Concat(e.Node.At("values").Items(), e.Node.At("secrets").Items()) {
		content, isMap := node.Value.(map[string]any)
		switch path, isPath := node.Value.(string); {
		case isPath && strings.Contains(path, "::"):
			e.block("not carried over: how values[%d] is fetched; name a file or an https URL", i)
		case isPath:
			all = append(all, e.c.filesAt(e.State, e.ValuesPathPrefix+path, e.text("valuesPathPrefix")+e.target.text(node), optional)...)
		case i >= len(e.Values):
			e.block("not carried over: embedded secrets; put them into a SOPS file, and list it in values")
		case isMap && e.c.built:
			all = append(all, e.c.addValues(e.Name, content, nil))
			e.note("%s holds embedded values, which helmfile may have decrypted; move any secret into a SOPS file before you commit it", all[len(all)-1])
		case isMap:
			all = append(all, map[string]any{"inline": e.target.tree(node)})
		case node.Value != nil:
			e.block("not carried over: values[%d], which is neither a path nor a map", i)
		}
	}
	e.set("values", all)
}

// setting is one flag that helmfile gives Helm.
type setting struct {
	helmfile.Set
	node   *helmfile.Node
	asText bool
}

// settings are in the order in which Helm applies them. helmfile passes over one without a value.
func (e *entry) settings() (all []setting) {
	var files []setting
	for i, set := range e.Set {
		if one := (setting{set, e.Node.At("set", i), false}); set.Value == "" && set.File != "" {
			files = append(files, one)
		} else if set.Value != "" || len(set.Values) > 0 {
			all = append(all, one)
		}
	}
	for i, set := range e.SetString {
		if set.Value != "" || len(set.Values) > 0 {
			all = append(all, setting{set, e.Node.At("setString", i), true})
		}
	}
	return append(all, files...)
}

var escapeForHelm = strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`)

// into sets a value with Helm's own parser.
func (s setting) into(values map[string]any, name, text string) error {
	if s.asText {
		return strvals.ParseIntoString(name+"="+text, values)
	}
	return strvals.ParseInto(name+"="+text, values)
}

func (e *entry) addSet() {
	set := map[string]any{}
	for _, s := range e.settings() {
		name := e.target.text(s.node.At("name"))
		read := func(node *helmfile.Node, text string) any {
			parsed := map[string]any{}
			if _ = s.into(parsed, "value", escapeForHelm.Replace(text)); mustWithhold(node) { // the check finds what Helm would refuse
				return withheld
			}
			return e.target.scalar(node, parsed["value"])
		}
		switch {
		case s.Value != "":
			set[name] = read(s.node.At("value"), s.Value)
		case s.File != "":
			set[name] = "ref+file://" + e.c.relocate(e.State, s.File, e.target.text(s.node.At("file")))
		default:
			var list []any
			for i, text := range s.Values {
				list = append(list, read(s.node.At("values", i), text))
			}
			set[name] = list
		}
	}
	e.set("set", set)
}

func (e *entry) addPatches() {
	var patches []any
	text := func(n *helmfile.Node) string { return string(encode(e.target.tree(n))) }
	for i, node := range slices.Concat(e.Node.At("strategicMergePatches").Items(), e.Node.At("jsonPatches").Items()) {
		merges := i < len(e.MergePatches)
		switch path, isPath := node.Value.(string); {
		case merges && isPath && !strings.HasSuffix(path, ".gotmpl"):
			patches = append(patches, map[string]any{"path": e.c.relocate(e.State, path, e.target.text(node))})
		case merges && !isPath:
			patches = append(patches, map[string]any{"patch": text(node)})
		case node.At("patch") != nil && node.At("target") != nil:
			patches = append(patches, map[string]any{"patch": text(node.At("patch")), "target": e.target.tree(node.At("target"))})
		default:
			e.block("not carried over: patch %d; write it as a plain one in patches", i+1)
		}
	}
	e.set("patches", patches)
}
