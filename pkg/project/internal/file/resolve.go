package file

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Resolved is a cluster of an environment and its apps, with the variables put in.
type Resolved struct {
	Context, ID Text
	Wave        int
	Apps        []App
}

// Resolve returns the clusters of an environment, in the order of their waves.
func (f *File) Resolve(name string) []Resolved {
	environment, known := f.Environments[name]
	if !known {
		f.Unknown(0, "environment", name, f.EnvironmentNames())
	}
	var clusters []Resolved
	lines := map[string]int{}
	for _, cluster := range environment.Clusters {
		d := &decoder{mistakes: &f.Mistakes, vars: Vars{"environment": name}.with(environment.Vars).with(cluster.Vars)}
		r := Resolved{Context: d.expand(cluster.Context.Value, cluster.Context.Line), Wave: *cmp.Or(cluster.Wave, new(1))}
		if first := lines[r.Context.Value]; first != 0 && r.Context.Usable() {
			f.Addf(r.Context.Line, "the context %s is already in this environment, on line %d", r.Context.Value, first)
		}
		lines[r.Context.Value], d.vars["context"] = r.Context.Line, r.Context.Value
		r.ID, r.Apps = d.expand(cluster.ID.Value, cluster.ID.Line), f.resolveApps(d, name)
		f.checkNeeds(r.Apps, name)
		clusters = append(clusters, r)
	}
	slices.SortStableFunc(clusters, func(a, b Resolved) int { return a.Wave - b.Wave })
	return clusters
}

// resolveApps reads an environment's apps again, now with a cluster's variables.
func (f *File) resolveApps(d *decoder, environment string) []App {
	var apps []App
	for _, written := range f.Apps {
		if written.node == nil || written.Environments != nil && !slices.Contains(Strings(written.Environments), environment) {
			continue
		}
		var app App
		d.decode(written.node, reflect.ValueOf(&app).Elem(), "an app", written.Line)
		f.checkName(app.Name, "name for an app", validation.IsDNS1123Subdomain)
		f.checkName(app.Namespace, "namespace", validation.IsDNS1123Label)
		f.checkName(app.AppNamespace, "namespace", validation.IsDNS1123Label)
		if i := IndexOf(apps, app.Name.Value); i >= 0 && app.Name.Usable() {
			f.Addf(app.Name.Line, "the app %s is already defined on line %d", app.Name.Value, apps[i].Name.Line)
		}
		apps = append(apps, app)
	}
	return apps
}

// IndexOf returns where the app of a name is, or -1.
func IndexOf(apps []App, name string) int {
	return slices.IndexFunc(apps, func(app App) bool { return app.Name.Value == name })
}

// Names returns the names of apps.
func Names(apps []App) []string {
	var names []string
	for _, app := range apps {
		names = append(names, app.Name.Value)
	}
	return names
}

// CheckApp notes a mistake unless name is one of the apps that an environment runs.
func (f *File) CheckApp(name Text, running []string, environment string) {
	switch {
	case slices.Contains(running, name.Value) || name.Unresolved:
	case IndexOf(f.Apps, name.Value) >= 0:
		f.Addf(name.Line, "the app %s does not run in the environment %s", name.Value, environment)
	default:
		f.Unknown(name.Line, "app", name.Value, running)
	}
}

func (f *File) checkNeeds(apps []App, environment string) {
	names, done := Names(apps), map[string]bool{}
	var visit func(app App, path []string)
	visit = func(app App, path []string) {
		if done[app.Name.Value] {
			return
		}
		path = append(path, app.Name.Value)
		for _, need := range app.Needs {
			f.CheckApp(need, names, environment)
			if start := slices.Index(path, need.Value); start >= 0 {
				f.Addf(need.Line, "needs has a cycle: %s → %s", strings.Join(path[start:], " → "), need.Value)
			} else if i := IndexOf(apps, need.Value); i >= 0 {
				visit(apps[i], path)
			}
		}
		done[app.Name.Value] = true
	}
	for _, app := range apps {
		visit(app, nil)
	}
}

// AllNeeds returns the apps that one needs, directly or through others, sorted.
func AllNeeds(apps []App, app App) []string {
	var all []string
	for queue := Strings(app.Needs); len(queue) > 0; queue = queue[1:] {
		if i := IndexOf(apps, queue[0]); i >= 0 && !slices.Contains(all, queue[0]) {
			all, queue = append(all, queue[0]), append(queue, Strings(apps[i].Needs)...)
		}
	}
	slices.Sort(all)
	return all
}
