package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// The autoscaler that a later revision yielded to is still at work after a
// rollback. So the rollback's own manifests take that yield on, and it then
// holds for drift checks, saved plans and further rollbacks too.

// keepFromLater adds to a revision the yields of the stored ones after it, and the newest one's CRDs.
func (a *App) keepFromLater(ctx context.Context, store *history.Store, stored []history.Revision, target *history.Revision) error {
	for _, listed := range stored {
		if listed.Number <= target.Number || listed.Damaged {
			continue
		}
		later, err := store.Get(ctx, listed.Number)
		if err == nil {
			err = keepYields(target, later)
		}
		if err == nil && listed.Number == stored[len(stored)-1].Number {
			err = helm.KeepLaterCRDs(target, later)
		}
		// A damaged revision must not bar the way back past it.
		if errors.Is(err, history.ErrDamaged) {
			a.warn.err(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// keepYields adds to a revision what a later one yields by flag, annotation or Config.
func keepYields(target *history.Revision, later history.Revision) error {
	target.YieldFields = union(target.YieldFields, later.YieldFields)

	annotated := map[resources.Key][]string{}
	for _, o := range later.Objects {
		annotated[o.Key()] = manifest.AnnotationLines(o, names.YieldFields)
	}
	for _, o := range target.Objects {
		own := manifest.AnnotationLines(o, names.YieldFields)
		if all := union(own, annotated[o.Key()]); len(all) > len(own) {
			manifest.SetAnnotation(o, names.YieldFields, strings.Join(all, "\n"))
		}
	}

	ownConfig, _, ownErr := config.Extract(target.Objects, func(error) {})
	laterConfig, _, laterErr := config.Extract(later.Objects, func(error) {})
	if err := errors.Join(ownErr, laterErr); err != nil {
		return err
	}
	document, err := laterConfig.YieldsBeyond(ownConfig)
	if document != nil {
		target.Objects = append(target.Objects, document)
	}
	return err
}

func union(paths, more []string) []string {
	for _, path := range more {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
