package app

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// CompareFiles returns the changes between two sets of manifests, without a
// cluster. The Config documents of either say what to mask, and are not compared.
func CompareFiles(before, after []*resources.Object, showSecrets bool) ([]*diff.Change, error) {
	cfg, _, err := diff.ParseConfig(slices.Concat(before, after))
	if err != nil {
		return nil, err
	}
	old, oldErr := byKey(before)
	current, currentErr := byKey(after)
	if err := errors.Join(oldErr, currentErr); err != nil {
		return nil, err
	}
	var changes []*diff.Change
	for key := range sets.KeySet(old).Union(sets.KeySet(current)) {
		if change := diff.Compare(old[key], current[key]); change.Op != diff.Noop {
			changes = append(changes, change)
		}
	}
	// The masker numbers values as it meets them, so sort first.
	slices.SortFunc(changes, func(a, b *diff.Change) int { return manifest.Compare(a.Object(), b.Object()) })
	if !showSecrets {
		masker := diff.NewMasker(cfg)
		for _, change := range changes {
			masker.Change(change)
		}
	}
	return changes, nil
}

func byKey(objects []*resources.Object) (map[resources.Key]*resources.Object, error) {
	_, objects, err := diff.ParseConfig(objects)
	errs := []error{err}
	keyed := map[resources.Key]*resources.Object{}
	for _, o := range objects {
		o = o.Clone()
		o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()))
		errs = append(errs, diff.Normalize(o))
		keyed[o.Key()] = o
	}
	return keyed, errors.Join(errs...)
}
