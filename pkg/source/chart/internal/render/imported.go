package render

import (
	"context"
	"fmt"
	"sync"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// Imported describes a render that Helm made and recorded.
func Imported(ctx context.Context, stored *helmrelease.Release, record *resources.Object) (source.HelmRevision, error) {
	name := fmt.Sprintf("Helm's revision %d", stored.Version)
	objects, err := chartstate.Parse(ctx, name, stored.Manifest)
	if err != nil {
		return source.HelmRevision{}, err
	}
	for _, hook := range stored.Hooks {
		// Helm reads a hook only when it runs, so its records hold faulty ones too.
		if hook != nil {
			parsed, _ := chartstate.Parse(ctx, name, hook.Manifest)
			objects = append(objects, parsed...)
		}
	}
	stored.Config = withIntegers(stored.Config, printed(objects))
	release := &chartstate.Release{
		Chart: describe(stored.Chart.Metadata), Values: stored.Config, Defaults: stored.Chart.Values, Notes: stored.Info.Notes, Namespace: stored.Namespace,
		Revision: stored.Version, Time: stored.Info.LastDeployed, Install: stored.Version == 1, Digest: digestOf(objects, true), Imported: true,
	}
	if release.Install {
		release.Lookups = absentAtInstall(objects, stored.Namespace)
	}
	return source.HelmRevision{
		Number: stored.Version, Time: release.Time, Status: stored.Info.Status.String(), Description: stored.Info.Description, Objects: objects, Release: release,
		Chart: release.Chart.String(), Record: record, RandomFields: sync.OnceValue(func() []redact.Value { return randomFields(ctx, stored, objects) }),
	}, nil
}

// absentAtInstall records that the lookups of an install found none of the chart's own Secrets.
func absentAtInstall(objects []*resources.Object, namespace string) map[string]chartstate.Lookup {
	lookups := map[string]chartstate.Lookup{}
	for _, o := range objects {
		if manifest.Kind(o) == manifest.Secret {
			lookups[lookupKey(refIn(namespace, o))] = chartstate.Lookup{Manifest: o.Clone().Object}
		}
	}
	return lookups
}
