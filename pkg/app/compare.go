package app

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/mask"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// CompareFiles returns the changes between two sets of manifests, without a
// cluster. The Config documents of either say what to mask, and are not compared.
func CompareFiles(before, after []*resources.Object, showSecrets bool) ([]*diff.Change, error) {
	cfg, _, err := config.Extract(slices.Concat(before, after), func(error) {})
	if err != nil {
		return nil, err
	}
	old, oldErr := byKey(before)
	current, currentErr := byKey(after)
	if err := errors.Join(oldErr, currentErr); err != nil {
		return nil, err
	}
	var planned []*planning.Change
	for key := range sets.KeySet(old).Union(sets.KeySet(current)) {
		if change := planning.Compare(old[key], current[key]); change.Op != diff.Noop {
			planned = append(planned, change)
		}
	}
	// The masker numbers values as it meets them, so the order comes first.
	slices.SortFunc(planned, func(a, b *planning.Change) int { return manifest.Compare(a.Object(), b.Object()) })
	var changes []*diff.Change
	masker := mask.New(cfg)
	for _, change := range planned {
		change.Mask(masker, showSecrets)
		changes = append(changes, &change.Change)
	}
	return changes, nil
}

func byKey(objects []*resources.Object) (map[resources.Key]*resources.Object, error) {
	_, objects, err := config.Extract(objects, func(error) {})
	errs := []error{err}
	keyed := map[resources.Key]*resources.Object{}
	for _, o := range objects {
		o = o.Clone()
		o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()))
		errs = append(errs, normalize.Input(o))
		keyed[o.Key()] = o
	}
	return keyed, errors.Join(errs...)
}
