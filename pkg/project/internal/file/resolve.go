package file

import (
	"cmp"
	"reflect"
	"slices"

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
		d := &decoder{mistakes: &f.Mistakes, vars: Vars{"environment": textVariable(name)}.with(f.Vars).with(environment.Vars).with(cluster.Vars)}
		r := Resolved{Context: d.expand(cluster.Context.Value, cluster.Context.Line), Wave: *cmp.Or(cluster.Wave, new(1))}
		if first := lines[r.Context.Value]; first != 0 && r.Context.Usable() {
			f.Addf(r.Context.Line, "the context %s is already in this environment, on line %d", r.Context.Value, first)
		}
		lines[r.Context.Value], d.vars["context"] = r.Context.Line, textVariable(r.Context.Value)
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
		if first := Find(apps, app.ID()); len(first) > 0 && app.Name.Usable() {
			f.Addf(app.Name.Line, "the app %s is already defined on line %d", app.Name.Value, first[0].Name.Line)
		}
		apps = append(apps, app)
	}
	return apps
}
