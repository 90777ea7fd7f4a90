package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/scaffold/internal/helmfile"
)

// entry is a release in one environment, and the app that it becomes there.
type entry struct {
	*helmfile.Release
	section
	c      *conversion
	target *target
	// name is as the project file writes it, and namespace as the cluster has it.
	name, namespace string
	// enabledBy is the release's key whose variable the app's `enabled` follows, if any.
	enabledBy string
	// after are the releases that helmfile installs before this one.
	after []*entry
	// todo keeps the app from being deployed, and notes do not.
	todo []string
}

func (e *entry) block(format string, args ...any) {
	e.todo = appendNew(e.todo, oneLine(fmt.Sprintf(format, args...)))
}

func (e *entry) text(path ...any) string { return e.target.text(e.Node.At(path...)) }

// identify sets what other apps need to know of this one.
func (e *entry) identify() {
	e.name, e.namespace = e.text("name"), cmp.Or(e.Namespace, e.c.settings.Namespaces[e.target.context], "default")
	e.fields["name"] = e.name
	e.fields["namespace"] = cmp.Or(e.target.text(e.State.Root.At("namespace")), e.text("namespace"), e.namespace)
	if e.Namespace == "" {
		e.note("the release names no namespace, so it went to its context's; check this one")
	}
	// On several clusters, `enabled` is needed to say where the app runs.
	if e.c.built || len(e.target.clusters) > 1 || e.target.clusters[0] != e.target {
		return
	}
	installed, byCondition := e.Node.At("installed"), strings.Contains(e.Condition, ".") && hasName(&helmfile.Variable{Name: e.Condition})
	switch {
	case byCondition && *cmp.Or(e.Installed, new(true)):
		e.fields["enabled"], e.enabledBy = "${"+e.Condition+"}", "condition"
	case installed != nil && installed.Whole != nil && hasName(installed.Whole) && e.Condition == "":
		e.fields["enabled"], e.enabledBy = e.target.scalar(installed, *e.Installed), "installed"
	}
}

// isListed reports whether the project has the app in this environment, if only switched off.
func (e *entry) isListed() bool { return e.Enabled() || e.fields["enabled"] != nil }

func (e *entry) convert() {
	e.addLabels()
	e.addNeeds()
	e.addChart()
	if e.fields["chart"] != nil {
		e.set("skipCRDs", e.SkipCRDs || e.State.Defaults.SkipCRDs)
		e.set("skipSchemaValidation", e.SkipSchema || e.State.Defaults.SkipSchema)
		e.addValues()
		e.addSet()
	} else if len(e.Values)+len(e.Secrets)+len(e.Set)+len(e.SetString) > 0 {
		e.block("not carried over: its values, since it has no chart")
	}
	e.addPatches()
	e.addSettings()
	rest := map[string]any{}
	maps.Copy(rest, e.State.Defaults.Rest)
	maps.Copy(rest, e.Rest)
	for _, key := range unused(rest) {
		e.block("not carried over: %s", key)
	}
	for _, key := range unused(e.State.Rest) {
		e.block("not carried over: the helmfile's %s", key)
	}
	e.Node.Walk(func(path []string, n *helmfile.Node) {
		e.reportUntraced(cmp.Or(visiblePath(e.Node, path), "the release"), n)
	})
	for _, key := range slices.Sorted(maps.Keys(fixedKeys)) {
		if n := e.State.Root.At("helmDefaults", key); n != nil && e.Node.At(key) == nil {
			e.reportUntraced(key, n)
		}
	}
}

// fixedKeys are written as they came out, and follow no variable. Each has the app's key that would show a private value.
var fixedKeys = map[string]string{
	"timeout": "waitTimeout", "historyMax": "historyMax", "wait": "wait", "createNamespace": "createNamespace", "atomic": "rollbackOnFailure",
	"rollbackOnFailure": "rollbackOnFailure", "plainHttp": "plainHTTP", "skipCRDs": "skipCRDs", "skipSchemaValidation": "skipSchemaValidation",
	"verify": "", "installed": "", "condition": "",
}

// reportUntraced tells of a value that depends on a variable in a way that the project file cannot say. A private one blocks
// the app, since it may be another at the next run. Any other changes only when someone edits a file.
func (e *entry) reportUntraced(where string, n *helmfile.Node) {
	for _, v := range n.Variables() {
		// The check cannot see this while the variable is set.
		if len(v.Defaults) > 1 {
			e.block("the helmfile has several defaults for %s, and the project only the one in vars/", describe(v))
		}
	}
	key, _, _ := strings.Cut(where, ".")
	field, fixed := fixedKeys[key]
	causes := n.DecidedBy
	if mustWithhold(n) || fixed && key != e.enabledBy {
		causes = slices.Concat(causes, n.Variables())
	}
	switch private := slices.IndexFunc(causes, isPrivate); {
	case len(causes) == 0 || key == "hooks" || slices.Contains(spentKeys, key):
	case private < 0 || key == "needs" && e.needsSwitched(n):
		e.note("%s", settled(key, causes[0]))
	default:
		delete(e.fields, field)
		e.block("%s depends on %s in a way that a project file cannot say; a *.gotmpl values file can", where, describe(causes[private]))
	}
}

// needsSwitched reports whether an item of needs names an app that can be switched off, which also ends the need.
func (e *entry) needsSwitched(item *helmfile.Node) bool {
	need := e.find(fmt.Sprint(item.Value))
	return need != nil && need.enabledBy != ""
}

// spentKeys need no counterpart: the build has used them up, they only steer helmfile's own commands, or deployer always does as they say.
var spentKeys = strings.Fields(`helmBinary kustomizeBinary templates commonLabels labels inherit defaultInherit chartPath directory lockFilePath
	valuesTemplate setTemplate missingFileHandlerConfig waitForJobs waitRetries skipDeps skipRefresh disableValidation disableValidationOnInstall
	disableOpenAPIValidation disableAutoDetectedKubeVersionForDiff diffArgs suppressDiff suppressOutputLineRegex cleanupOnFail description
	unitTests deleteWait deleteTimeout syncReleaseLabels trackMode trackTimeout trackLogs trackKinds skipKinds trackResources kubedogQPS kubedogBurst`)

// spentFlags are those of Helm that change no object.
var spentFlags = strings.Fields("--hide-notes --render-subchart-notes --debug --wait --wait-for-jobs --cleanup-on-fail")

// unused returns the keys that are set and that the project has no place for. It never returns a value, which may be a password.
func unused(rest map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rest)), func(key string) bool {
		if list, isList := rest[key].([]any); isList && !slices.ContainsFunc(list, func(item any) bool { return !slices.Contains(spentFlags, fmt.Sprint(item)) }) {
			return true
		}
		return slices.Contains(spentKeys, key) || slices.Contains([]string{"<nil>", "false", "0", "", "map[]"}, fmt.Sprint(rest[key]))
	})
}

func (e *entry) addLabels() {
	// Both tools give every app these three.
	builtIn, labels := map[string]string{"name": e.Name, "namespace": e.Namespace, "chart": e.Chart[strings.LastIndex(e.Chart, "/")+1:]}, map[string]any{}
	for key, value := range e.Labels {
		if given, found := builtIn[key]; !found || given != value {
			labels[key] = e.text("labels", key)
		}
	}
	e.set("labels", labels)
}

func (e *entry) addSettings() {
	defaults := e.State.Defaults
	e.set("createNamespace", *cmp.Or(e.CreateNamespace, defaults.CreateNamespace, new(true)))
	if seconds := *cmp.Or(e.Timeout, defaults.Timeout, new(0)); seconds > 0 {
		e.fields["waitTimeout"] = fmt.Sprint(seconds, "s")
	}
	// For Helm 0 means no limit, and for deployer no history.
	if revisions := cmp.Or(e.HistoryMax, defaults.HistoryMax); revisions != nil && *revisions > 0 {
		e.fields["historyMax"] = *revisions
	} else if revisions != nil {
		e.note("not carried over: an unlimited historyMax")
	}
	// Helm waits for a release that it may have to roll back.
	if *cmp.Or(e.Atomic, defaults.Atomic, new(false)) || *cmp.Or(e.RollbackOnFailure, defaults.RollbackOnFailure, new(false)) {
		e.fields["rollbackOnFailure"] = true
	} else if !e.Waits() {
		e.fields["wait"] = false
	}
}

// addNeeds also keeps the order of nested helmfiles, each of which runs to its end before the next.
func (e *entry) addNeeds() {
	for i, need := range e.Needs {
		if found := e.find(need); found == nil {
			e.block("not carried over: it needs %s, which is no release", e.text("needs", i))
		} else if found.isListed() {
			e.after = append(e.after, found)
		}
	}
	for _, other := range e.target.entries {
		if other.State == e.State {
			break
		} else if other.isListed() && !slices.Contains(e.after, other) {
			e.after = append(e.after, other)
		}
	}
	var needs []any
	for _, need := range e.after {
		// An app that may be switched off cannot stand in for those that it needs.
		implied := need.State != e.State && slices.ContainsFunc(e.after, func(other *entry) bool {
			return other.target == e.target && other.fields["enabled"] == nil && slices.Contains(other.after, need)
		})
		if need.target == e.target && !implied {
			needs = append(needs, need.reference())
		}
	}
	e.set("needs", needs)
}

// find reads helmfile's [[CONTEXT/]NAMESPACE/]NAME.
func (e *entry) find(need string) *entry {
	parts := strings.Split(need, "/")
	name, namespace, context := parts[len(parts)-1], e.Namespace, e.KubeContext
	if len(parts) > 1 {
		namespace = parts[len(parts)-2]
	}
	if len(parts) > 2 {
		context = strings.Join(parts[:len(parts)-2], "/")
	}
	found := slices.DeleteFunc(slices.Clone(e.target.entries), func(other *entry) bool { return other.Name != name || other == e })
	for _, differs := range []func(*entry) bool{
		func(other *entry) bool { return other.Namespace != namespace },
		func(other *entry) bool { return other.KubeContext != context },
		func(other *entry) bool { return other.State != e.State },
		func(other *entry) bool { return !other.Enabled() },
	} {
		if narrowed := slices.DeleteFunc(slices.Clone(found), differs); len(narrowed) > 0 {
			found = narrowed
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// reference returns how `needs` names the app.
func (e *entry) reference() string {
	if slices.ContainsFunc(e.target.entries, func(other *entry) bool { return other.Name == e.Name && other.namespace != e.namespace }) {
		return fmt.Sprint(e.fields["namespace"], "/", e.name)
	}
	return e.name
}
