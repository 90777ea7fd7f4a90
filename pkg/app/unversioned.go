package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// pruneUnversioned returns the steps that delete what a tool such as kubectl has made of versioned
// manifests: objects of no app that have the plain name and the annotation. The versions replace them.
func pruneUnversioned(ctx context.Context, sc *scope, manifests []*resources.Object) []*clusterapply.Step {
	r := sc.request
	if !r.pruneUnversioned || !r.Adopt || r.drift || r.prunesOnly != nil {
		return nil
	}
	versioned := slices.DeleteFunc(slices.Clone(manifests), func(o *resources.Object) bool {
		return !manifest.HasAnnotation(o, names.Versioned) || manifest.HasAnnotation(o, names.VersionedKeepOriginal) || manifest.Unowned(o)
	})
	live, _, err := findLive(ctx, sc, versioned)
	if err != nil {
		sc.app.warn.err(err)
	}
	var steps []*clusterapply.Step
	for _, o := range versioned {
		if found := live[o.Key()]; found != nil && manifest.HasAnnotation(found, names.Versioned) && neverInAnApp(sc, found) {
			if change := deleteChange(sc, found); r.selects(found) && r.selectsChange(change) {
				steps = append(steps, newStep(ctx, sc, change))
			}
		}
	}
	return steps
}

func neverInAnApp(sc *scope, o *resources.Object) bool {
	return !manifest.Deployed(o) && !manifest.HasLabel(o, names.AppLabel) && !manifest.HasLabel(o, sc.state.Record.Spec.LabelKey)
}
