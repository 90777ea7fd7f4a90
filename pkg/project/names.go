package project

import (
	"context"
	"maps"
	"slices"

	"github.com/deployer/deployer/pkg/project/internal/file"
)

// Names are what a project file defines. Labels are KEY=VALUE, and Vars are the outermost variables.
type Names struct{ Environments, Contexts, Apps, Charts, Labels, Vars []string }

// ReadNames returns the environments of a file, and the other names of one of them, whatever mistakes the file has.
// It decrypts nothing and runs no template.
func ReadNames(path, environment string) (Names, error) {
	f, err := file.Read(path)
	if err != nil {
		return Names{}, err
	}
	// With a context that has ended, only plain files of variables are read.
	ended, end := context.WithCancel(context.Background())
	end()
	names := Names{Environments: f.EnvironmentNames()}
	add := func(to *[]string, name string) {
		if name != "" && !slices.Contains(*to, name) {
			*to = append(*to, name)
		}
	}
	_, clusters := f.Resolve(ended, environment)
	for _, cluster := range clusters {
		add(&names.Contexts, cluster.Context.Value)
		for _, name := range slices.Concat(f.Environments[environment].Instance.Variables(), slices.Sorted(maps.Keys(cluster.Scope.Variables))) {
			add(&names.Vars, name)
		}
		for _, spec := range cluster.Apps {
			add(&names.Apps, spec.Name.Value)
			add(&names.Charts, spec.Chart.Value)
			for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
				add(&names.Labels, key+"="+spec.Labels[key].Value)
			}
		}
	}
	return names, nil
}
