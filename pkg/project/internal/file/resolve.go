package file

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/option"
)

// Resolved is a cluster of an environment and its apps, with the variables put in.
type Resolved struct {
	Context, ID Text
	Wave        int
	// Apps are those that are enabled.
	Apps []App
	// Scope is for the apps' templates.
	Scope *values.Scope
	// ownScopes are those of the apps with varsFiles, by their ID.
	ownScopes map[string]*values.Scope
}

// ScopeOf returns what the templates of one of the apps see.
func (r Resolved) ScopeOf(app App) *values.Scope { return cmp.Or(r.ownScopes[app.ID()], r.Scope) }

// Resolve returns an environment's instance, if it has one, and its clusters in the order of their waves.
func (f *File) Resolve(ctx context.Context, name string) (instance string, clusters []Resolved) {
	environment, shared := f.enter(ctx, name)
	if environment.Instance.Line != 0 {
		instance = f.resolveInstance(environment.Instance, shared)
	}
	return instance, f.resolveClusters(environment, shared, func(r *Resolved, cluster Cluster, own scope) {
		own = f.with(ctx, own, cluster.VarsFiles, cluster.Vars)
		r.ID, r.Scope = f.decoderIn(own).publicText(cluster.ID, "id"), f.templateScope(own)
		f.resolveApps(ctx, r, own)
	})
}

// Clusters is Resolve for work on all instances of an environment. It leaves out the apps, which differ between those.
func (f *File) Clusters(ctx context.Context, name string) []Resolved {
	environment, known := f.Environments[name]
	shared := scope{given: values.Merge(f.Vars, environment.Vars), environment: name}
	if !known || slices.ContainsFunc(environment.Clusters, func(c Cluster) bool { return c.Context.Unresolved || c.ID.Unresolved }) {
		_, shared = f.enter(ctx, name)
	}
	return f.resolveClusters(environment, shared, func(r *Resolved, cluster Cluster, own scope) {
		if r.ID = cluster.ID; r.ID.Unresolved {
			r.ID = f.decoderIn(f.with(ctx, own, cluster.VarsFiles, cluster.Vars)).publicText(cluster.ID, "id")
		}
	})
}

// enter returns an environment, and the variables that its clusters share.
func (f *File) enter(ctx context.Context, name string) (Environment, scope) {
	environment, known := f.Environments[name]
	if !known {
		f.Unknown(0, "environment", name, f.EnvironmentNames())
	}
	return environment, f.with(ctx, scope{given: f.Vars, environment: name}, environment.VarsFiles, environment.Vars)
}

func (f *File) resolveInstance(written Text, shared scope) string {
	instance := f.decoderIn(shared).publicText(written, "instance")
	if instance.Unresolved && !shared.incomplete {
		f.Addf(instance.Line, "the environment %s has instances: choose one with %s NAME=VALUE", shared.environment, option.Vars)
	} else if instance.Value == "" {
		f.Addf(instance.Line, "instance is empty")
	}
	f.checkName(instance, "instance", validation.IsValidLabelValue)
	return instance.Value
}

func (f *File) resolveClusters(environment Environment, shared scope, complete func(*Resolved, Cluster, scope)) (clusters []Resolved) {
	lines := map[string]int{}
	for _, cluster := range environment.Clusters {
		// The cluster's files come later, since their paths and templates may use the context.
		early, own := shared, shared
		early.given = values.Merge(shared.given, cluster.Vars)
		r := Resolved{Context: f.decoderIn(early).publicText(cluster.Context, "context"), Wave: *cmp.Or(cluster.Wave, new(1))}
		if first := lines[r.Context.Value]; first != 0 && r.Context.Usable() {
			f.Addf(r.Context.Line, "the context %s is already in this environment, on line %d", r.Context.Value, first)
		}
		lines[r.Context.Value], own.context = r.Context.Line, r.Context.Value
		complete(&r, cluster, own)
		clusters = append(clusters, r)
	}
	slices.SortStableFunc(clusters, func(a, b Resolved) int { return a.Wave - b.Wave })
	return clusters
}

// resolveApps reads an environment's apps again, now with a cluster's variables.
func (f *File) resolveApps(ctx context.Context, r *Resolved, cluster scope) {
	var apps, disabled []App
	shared, environment := f.decoderIn(cluster), cluster.environment
	r.ownScopes = map[string]*values.Scope{}
	all := slices.DeleteFunc(slices.Clone(f.Apps), func(written App) bool {
		return written.node == nil || written.Environments != nil && !slices.Contains(Strings(written.Environments), environment)
	})
	f.decryptAhead(ctx, cluster, slices.Concat(lists.Map(all, func(written App) []VarsFile { return written.VarsFiles })...), nil)
	for _, written := range all {
		d, own := shared, cluster
		if len(written.VarsFiles) > 0 {
			own = f.with(ctx, cluster, written.VarsFiles, nil)
			d = f.decoderIn(own)
		}
		if !d.isEnabled(written) {
			// Its other variables need not exist.
			disabled = append(disabled, f.quietly(d).decodeApp(written.node, written.Line))
			continue
		}
		app := d.decodeApp(written.node, written.Line)
		if f.Defaults.gives(written, "needs") {
			app.Needs = slices.DeleteFunc(app.Needs, func(need Text) bool { return app.Is(need.Value) })
		}
		if f.checkResolved(app); d != shared {
			r.ownScopes[app.ID()] = f.templateScope(own)
		}
		if first := Find(apps, app.ID()); len(first) > 0 && app.Name.Usable() {
			f.Addf(app.Name.Line, "the app %s is already defined %s", app.Name.Value, f.seenFrom(app.Name.Line, first[0].Name.Line))
		}
		apps = append(apps, app)
	}
	// An app is switched off where something else does its job, such as a managed database, so none waits for it.
	for i := range apps {
		apps[i].Needs = slices.DeleteFunc(apps[i].Needs, func(need Text) bool {
			return len(Find(disabled, need.Value)) > 0 && len(Find(apps, need.Value)) == 0
		})
	}
	f.checkNeeds(apps, environment)
	r.Apps = apps
}

// isEnabled is true after a mistake too.
func (d *decoder) isEnabled(app App) bool {
	enabled := true
	for _, e := range d.entries(app.node) {
		if e.key.Value == "enabled" && !isNull(e.value) {
			d.inApp = true
			d.decode(e.value, reflect.ValueOf(&enabled).Elem(), e.key.Value, e.key.Line)
			d.inApp = false
		}
	}
	return enabled
}

func (f *File) checkResolved(app App) {
	f.checkName(app.Name, "name for an app", validation.IsDNS1123Subdomain)
	f.checkName(app.ReleaseName, "name for a release", validation.IsDNS1123Subdomain)
	f.checkName(app.Namespace, "namespace", validation.IsDNS1123Label)
	f.checkName(app.AppNamespace, "namespace", validation.IsDNS1123Label)
	f.checkEntries(app)
}
