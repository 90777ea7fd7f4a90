package scaffold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/scaffold/internal/helmfile"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

// check reads the draft as a deploy would, and blocks each app that is not as helmfile has it. No error's text goes into
// the draft, since it might quote a value.
func (c *conversion) check(ctx context.Context, program *helmfile.Program, warn func(string)) error {
	// The draft stands beside its place under another name, so that a killed run leaves no unchecked project.
	trial := *c.Draft
	trial.path, trial.files = filepath.Join(filepath.Dir(c.path), fmt.Sprintf(".unchecked-%d.yaml", os.Getpid())), maps.Clone(c.files)
	written, err := trial.Write()
	defer func() {
		for _, path := range written {
			_ = os.Remove(path) // Write will refuse what is still there
		}
	}()
	if err != nil {
		return err
	}
	for _, e := range c.environments {
		theirs, err := program.Values(ctx, e.original, helmfile.Releases(e.states))
		if err != nil {
			return err
		}
		k := checker{path: trial.path, options: project.Options{Environment: e.name, SkipSources: true}, warn: func(err error) {
			warn(strings.ReplaceAll(fmt.Sprintf("environment %s: %v", e.name, err), trial.path, c.path))
		}}
		if err := k.environment(ctx, e, theirs); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

type checker struct {
	path    string
	options project.Options
	warn    func(error)
}

func (k checker) environment(ctx context.Context, e *environment, theirs map[*helmfile.Release]helmfile.Merged) error {
	set, err := project.LoadContext(ctx, k.path, k.options)
	if err != nil {
		k.warn(err)
		for _, one := range e.entries {
			one.block("not checked against helmfile, since the project cannot be read in the environment %s", e.name)
		}
		return nil
	}
	all, _ := project.Values(ctx, k.path, k.options, true) // after a failure, each app is tried alone
	surplus := 0
	for _, cluster := range set.Clusters {
		surplus += len(cluster.All)
	}
	for _, one := range e.entries {
		cluster, found := one.in(set)
		switch {
		case !one.Enabled() && found != nil && one.isListed():
			one.block("helmfile does not install it in the environment %s", e.name)
		case !one.Enabled():
		case found == nil:
			one.block("its name, namespace or cluster is not helmfile's in the environment %s", e.name)
		default:
			surplus--
			one.checkOrder(set, cluster, found)
			if one.fields["chart"] != nil {
				k.chart(ctx, one, all, theirs[one.Release])
			}
		}
	}
	if surplus > 0 && !slices.ContainsFunc(e.entries, func(one *entry) bool { return len(one.todo) > 0 }) {
		return fmt.Errorf("the conversion has more apps than helmfile in the environment %s", e.name)
	}
	return nil
}

func (e *entry) id() string { return e.namespace + "/" + e.Name }

// in returns the release's app, or nil.
func (e *entry) in(set *appset.Set) (*appset.Cluster, *appset.App) {
	for _, cluster := range set.Clusters {
		for _, app := range cluster.All {
			if cluster.Context == e.target.context && app.Ref.Name == e.Name && app.Ref.Namespace == e.namespace {
				return cluster, app
			}
		}
	}
	return nil, nil
}

func (e *entry) checkOrder(set *appset.Set, cluster *appset.Cluster, app *appset.App) {
	for _, need := range e.after {
		other, found := need.in(set)
		if need.Enabled() && (found == nil || other.Wave >= cluster.Wave && (other != cluster || !slices.Contains(app.Needs, need.id()))) {
			e.block("helmfile installs it after %s, and the project does not", need.name)
		}
	}
}

func (k checker) chart(ctx context.Context, e *entry, all []project.AppValues, theirs helmfile.Merged) {
	if all == nil {
		var err error
		k.options.Apps, k.options.Contexts = []string{e.id()}, []string{e.target.context}
		if all, err = project.Values(ctx, k.path, k.options, true); err != nil {
			k.warn(err)
			e.block("its values cannot be evaluated in the environment %s; 'deployer values' says why", e.target.name)
			return
		}
	}
	ours := all[slices.IndexFunc(all, func(v project.AppValues) bool {
		return v.Context == e.target.context && v.App.Name == e.Name && v.App.Namespace == e.namespace
	})]
	if !e.hasChart(ours) {
		e.block("its chart or version is not helmfile's in the environment %s", e.target.name)
	}
	if theirs.Err == nil {
		theirs.Err = e.applySet(theirs.Values)
	}
	if theirs.Err != nil {
		k.warn(fmt.Errorf("release %s: %w", e.name, theirs.Err))
		e.block("its values are not checked, since helmfile cannot evaluate them in the environment %s", e.target.name)
	} else if paths := differences(nil, ours.Values, theirs.Values); len(paths) > 0 && !e.withholds() {
		e.block("its values differ from helmfile's in the environment %s, at %s", e.target.name, strings.Join(paths[:min(len(paths), 5)], ", "))
	}
}

// withholds means that the app is blocked already, and that even a key of its values may be secret.
func (e *entry) withholds() (found bool) {
	e.Node.At("values").Walk(func(_ []string, n *helmfile.Node) { found = found || n.SecretKey })
	return found
}

func (e *entry) hasChart(ours project.AppValues) bool {
	if e.isLocal() {
		mine, _ := filepath.Abs(ours.Chart)
		theirs, _ := filepath.Abs(e.State.Locate(e.Chart))
		a, _ := os.Stat(mine)
		b, _ := os.Stat(theirs)
		return mine == theirs || os.SameFile(a, b)
	}
	repository, _, name := e.repository()
	chart, repo := chartAt(repository.URL, repository.OCI, name)
	return ours.Chart == chart && ours.Repo == repo && ours.Version == e.Version
}

// anyValue stands for what a reference in `set` gives, which helmfile shows to Helm alone.
const anyValue = "\x00any"

// applySet applies the release's `set` as Helm would, since helmfile's merged values lack it.
func (e *entry) applySet(values map[string]any) error {
	escape := func(text string) string {
		if strings.Contains(text, "ref+") {
			return anyValue
		}
		return escapeForHelm.Replace(text)
	}
	for _, s := range e.settings() {
		text := cmp.Or(escape(s.Value), "{"+strings.Join(lists.Map(s.Values, escape), ",")+"}")
		if s.Value == "" && s.File != "" {
			content, err := os.ReadFile(e.State.Locate(s.File))
			if err != nil {
				return err
			}
			s.asText, text = true, escapeForHelm.Replace(strings.ReplaceAll(string(content), `\`, `\\`))
		}
		if s.into(values, escapeForHelm.Replace(s.Name), text) != nil {
			return errors.New("Helm refuses an entry of its set")
		}
	}
	return nil
}

// differences returns the paths at which two trees differ.
func differences(path []string, ours, theirs any) (paths []string) {
	a, isMap := ours.(map[string]any)
	if b, both := theirs.(map[string]any); isMap && both {
		b = maps.Clone(b)
		for _, key := range slices.Sorted(maps.Keys(b)) {
			// Helm reads the key on as true.
			if _, same := a[key]; !same && asHelmReads(key) != key {
				b[fmt.Sprint(asHelmReads(key))] = b[key]
				delete(b, key)
			}
		}
		for _, key := range appendNew(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))...) {
			_, inA := a[key]
			if _, inB := b[key]; inA != inB {
				paths = append(paths, strings.Join(append(path, key), "."))
			} else {
				paths = append(paths, differences(append(path, key), a[key], b[key])...)
			}
		}
		return paths
	}
	x, isList := ours.([]any)
	if y, both := theirs.([]any); isList && both && len(x) == len(y) {
		for i := range x {
			paths = append(paths, differences(append(path, fmt.Sprint(i)), x[i], y[i])...)
		}
		return paths
	}
	if theirs == anyValue || isSame(ours, theirs) {
		return nil
	}
	return []string{strings.Join(path, ".")}
}

// isSame allows for helmfile printing its merged values as YAML 1.2 reads them, while Helm reads the files as YAML 1.1.
func isSame(ours, theirs any) bool {
	if text, isText := theirs.(string); isText {
		return ours == theirs || ours == asHelmReads(text)
	} else if moment, isTime := theirs.(time.Time); isTime {
		return strings.HasPrefix(fmt.Sprint(ours), moment.Format(time.DateOnly))
	}
	a, errA := json.Marshal(ours)
	b, errB := json.Marshal(theirs)
	var x, y any
	return cmp.Or(errA, errB, json.Unmarshal(a, &x), json.Unmarshal(b, &y)) == nil && reflect.DeepEqual(x, y)
}

func asHelmReads(text string) any {
	var value any
	if len(text) <= len("off") && yaml.Unmarshal([]byte(text), &value) == nil && (value == true || value == false) {
		return value
	}
	return text
}
