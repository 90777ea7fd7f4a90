package file

import (
	"context"

	"go.yaml.in/yaml/v3"
)

// ChartApps returns the apps that have a chart, once for each cluster of each environment. A variable that only
// a deploy is given, such as an image's tag or an instance, may be missing unless it chooses the chart.
func (f *File) ChartApps(ctx context.Context) (apps []App) {
	for _, name := range f.EnvironmentNames() {
		environment, shared := f.enter(ctx, name)
		f.resolveClusters(environment, shared, func(r *Resolved, cluster Cluster, own scope) {
			own = f.with(ctx, own, cluster.VarsFiles, cluster.Vars)
			strict := f.decoderIn(own)
			own.lenient = true
			f.resolveApps(ctx, r, own)
			for _, app := range r.Apps {
				for _, text := range []Text{app.Chart, app.Repo, app.Version, app.Keyring} {
					if text.Unresolved {
						strict.expand(&yaml.Node{Value: text.Value, Line: text.Line})
					}
				}
				if app.Chart.Value != "" {
					apps = append(apps, app)
				}
			}
		})
	}
	return apps
}

// WrittenName returns an app's name with its variables left in, which is the same in all environments and instances.
func (f *File) WrittenName(app App) string {
	for i := range f.Apps {
		if f.Apps[i].node == app.node {
			return f.Apps[i].Name.Value
		}
	}
	return app.Name.Value
}
