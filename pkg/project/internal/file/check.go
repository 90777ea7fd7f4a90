package file

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// EnvironmentNames returns the environments, sorted.
func (f *File) EnvironmentNames() []string { return slices.Sorted(maps.Keys(f.Environments)) }

// checkEnvironments also checks the project's name, since both become labels.
func (f *File) checkEnvironments() {
	f.checkName(Text{Value: f.Name.Value, Line: f.Name.Line}, "name for a project", validation.IsValidLabelValue)
	for name, environment := range f.Environments {
		f.checkName(Text{Value: name, Line: environment.Line}, "name for an environment", validation.IsValidLabelValue)
		if environment.Clusters != nil && len(environment.Clusters) == 0 {
			f.Addf(environment.Line, "the environment %s has no cluster", name)
		}
	}
}

func (f *File) checkName(name Text, what string, validate func(string) []string) {
	if problems := validate(name.Value); name.Usable() && len(problems) > 0 {
		f.Addf(name.Line, "%q is not a valid %s: %s", name.Value, what, problems[0])
	}
}

// checkShape finds the mistakes of an app that no variable can change.
func (f *File) checkShape(app App) {
	if app.node == nil {
		return
	}
	f.checkEntries(app)
	for _, name := range app.Environments {
		if _, known := f.Environments[name.Value]; !known {
			f.Unknown(name.Line, "environment", name.Value, f.EnvironmentNames())
		}
	}
	switch {
	case app.Chart.Line != 0 && app.Kustomize.Line != 0:
		f.Addf(app.Kustomize.Line, "an app has a chart or a kustomization, not both; patches can change a chart's objects")
	case app.Chart.Line == 0 && app.Kustomize.Line == 0 && len(app.Files) == 0:
		f.Addf(app.Line, "the app %s needs a chart, kustomize or files", app.Name.Value)
	case app.Chart.Line == 0 && (app.Repo.Line != 0 || app.Version.Line != 0 || len(app.Values)+len(app.Set) > 0):
		f.Addf(app.Line, "the app %s has no chart, so it cannot have repo, version, values or set", app.Name.Value)
	case app.Chart.Line == 0 && app.ReleaseName.Line != 0:
		f.Addf(app.ReleaseName.Line, "the app %s has no chart, so it cannot have a releaseName", app.Name.Value)
	case app.Chart.Line == 0 && app.Verify:
		f.Addf(app.Line, "the app %s has no chart, and only a chart can be verified", app.Name.Value)
	case app.Keyring.Line != 0 && !app.Verify:
		f.Addf(app.Keyring.Line, "a keyring is used only with verify: true")
	}
}

// checkEntries finds the entries of an app's lists whose keys do not go together.
func (f *File) checkEntries(app App) {
	for _, entry := range app.Values {
		if entry.node != nil && (entry.Path.Line == 0) == (entry.Inline.Line == 0) {
			f.Addf(entry.Line, "an item of values needs either path or inline")
		} else if entry.Optional && (entry.Path.Line == 0 || isURL(entry.Path.Value)) {
			f.Addf(entry.Line, "only a local file can be optional")
		}
	}
	for _, patch := range app.Patches {
		if patch.node != nil && (patch.Path.Line == 0) == (patch.Patch.Line == 0) {
			f.Addf(patch.Line, "a patch needs either path or patch")
		}
	}
}

// CheckTodo notes all that is left to do before an app can be deployed.
func (f *File) CheckTodo(app App) {
	for _, todo := range app.Todo {
		f.Addf(todo.Line, "the app %s cannot be deployed until you deal with this and take it out of todo: %s", app.Name.Value, todo.Value)
	}
}
