package file

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
)

// StateNamespace returns the namespace of the app's record.
func (a App) StateNamespace() string {
	return cmp.Or(a.AppNamespace.Value, a.Namespace.Value, "default")
}

// ID is NAMESPACE/NAME, which tells an app from all others on its cluster.
func (a App) ID() string { return a.StateNamespace() + "/" + a.Name.Value }

// Is reports whether a name or an ID stands for the app.
func (a App) Is(name string) bool { return name == a.Name.Value || name == a.ID() }

// Find returns the apps that a name or an ID stands for.
func Find(apps []App, name string) (found []App) {
	for i := range apps {
		if strings.HasSuffix(name, apps[i].Name.Value) && apps[i].Is(name) {
			found = append(found, apps[i])
		}
	}
	return found
}

func names(apps []App) []string { return lists.Map(apps, func(a App) string { return a.Name.Value }) }

// CheckApp notes a mistake unless name stands for one of the apps that an environment runs.
func (f *File) CheckApp(name Text, running []App, environment string) {
	switch {
	case len(Find(running, name.Value)) > 0 || name.Unresolved:
	case len(Find(f.Apps, name.Value)) > 0:
		f.Addf(name.Line, "the app %s does not run in the environment %s", name.Value, environment)
	case strings.Contains(name.Value, "/"):
		f.Unknown(name.Line, "app", name.Value, lists.Map(running, App.ID))
	default:
		f.Unknown(name.Line, "app", name.Value, names(running))
	}
}

func (f *File) checkNeeds(apps []App, environment string) {
	done := map[string]bool{}
	var visit func(app App, path []App)
	visit = func(app App, path []App) {
		if done[app.ID()] {
			return
		}
		path = append(path, app)
		for _, need := range app.Needs {
			found := Find(apps, need.Value)
			switch start := slices.IndexFunc(path, func(earlier App) bool { return earlier.Is(need.Value) }); {
			case len(found) == 0:
				f.CheckApp(need, apps, environment)
			case len(found) > 1:
				f.Addf(need.Line, "several apps are named %s: write %s", need.Value, strings.Join(lists.Map(found, App.ID), " or "))
			case start >= 0:
				f.Addf(need.Line, "needs has a cycle: %s → %s", strings.Join(names(path[start:]), " → "), need.Value)
			default:
				visit(found[0], path)
			}
		}
		done[app.ID()] = true
	}
	for _, app := range apps {
		visit(app, nil)
	}
}

// AllNeeds returns the IDs of the apps that one needs, directly or through others, sorted.
func AllNeeds(apps []App, app App) []string {
	var all []string
	for queue := Strings(app.Needs); len(queue) > 0; queue = queue[1:] {
		for _, need := range Find(apps, queue[0]) {
			if !slices.Contains(all, need.ID()) {
				all, queue = append(all, need.ID()), append(queue, Strings(need.Needs)...)
			}
		}
	}
	slices.Sort(all)
	return all
}
