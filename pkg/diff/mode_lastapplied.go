package diff

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// lastAppliedMode puts the whole object, and shows the diff between the manifest
// that was last applied and the new one. If somebody has changed the object
// since, it shows the diff against the live object instead.
type lastAppliedMode struct{ clientSide }

func (m lastAppliedMode) planUpdate(ctx context.Context, c *Change) error {
	current := m.currentDigest(ctx, c)
	return m.planPut(ctx, c, current, func(body, result *resources.Object) {
		m.compare(c, result, false)
		if c.Op == Update && !c.OwnershipOnly {
			m.showAgainstLastApplied(ctx, c, body, drifted(c.input.Digest, current))
		}
	})
}

// showAgainstLastApplied replaces the dry run's diff with that of the two manifests, which has
// none of the server's defaults in it. It keeps the dry run's diff if that holds a change which
// the manifests do not explain. A value that is only spelt differently is left out.
func (m lastAppliedMode) showAgainstLastApplied(ctx context.Context, c *Change, body *resources.Object, drifted bool) {
	original := lastApplied(c.Live)
	if original == nil || drifted && !m.options.ManifestDiffs {
		return
	}
	before, err := m.rebase(ctx, c, original)
	if err != nil {
		return
	}
	before.SetAPIVersion(body.GetAPIVersion())
	actual, written := fields.Changed(c.Before.Object, c.After.Object), fields.Changed(before.Object, body.Object)
	unexplained := slices.ContainsFunc(actual, func(path fieldpath.Path) bool {
		return !overlaps(written, path) || !fields.Satisfies(fields.Value(c.Before.Object, path), fields.Value(before.Object, path))
	})
	switch {
	case unexplained && !m.options.ManifestDiffs:
	case unexplained && (drifted || len(written) == 0):
		c.After = body
	default:
		for _, path := range written {
			if !overlaps(actual, path) {
				fields.Copy(before.Object, body.Object, path)
			}
		}
		c.Before, c.After = before, body
	}
}

// overlaps takes paths from fields.Changed. Those are sorted and none lies below another, so only two can overlap.
func overlaps(paths []fieldpath.Path, path fieldpath.Path) bool {
	i, _ := slices.BinarySearchFunc(paths, path, fieldpath.Path.Compare)
	return i > 0 && fields.Covers(paths[i-1], path) || i < len(paths) && fields.Covers(path, paths[i])
}

func (m lastAppliedMode) digest(ctx context.Context, c *Change, stored *resources.Object) string {
	next := c.redeploy(stored)
	if (c.Op == Create || c.Replace) && m.rebaseChangesFields(ctx, next) {
		return "" // rebase rules do not apply to a create, so the next deploy has an update to make
	}
	return m.currentDigest(ctx, next)
}

// currentDigest has two halves: one of the live object, and one of what would be put.
func (m lastAppliedMode) currentDigest(ctx context.Context, c *Change) string {
	// With the built-in rules alone, the body follows from the manifest and the live object.
	var body map[string]any
	if m.config.HasOwnRebaseRules() || len(m.rulesOf(c)) > 0 {
		rebased, err := m.rebase(ctx, c, c.Desired)
		if err != nil {
			return ""
		}
		body = m.tracked(rebased).Object
	}
	return digest.Of(c.Live.GetUID(), m.tracked(c.Live).Object) + " " + digest.Of(m.view(c.Desired).Object, body)
}

// drifted reports whether two digests differ in their half for the live object.
func drifted(stored, current string) bool {
	live, _, _ := strings.Cut(current, " ")
	return !strings.HasPrefix(stored, live+" ")
}

func (m lastAppliedMode) rebaseChangesFields(ctx context.Context, c *Change) bool {
	if !m.config.HasOwnRebaseRules() {
		return false
	}
	rebased, err := m.rebase(ctx, c, c.Desired)
	if err != nil || !fields.Satisfies(rebased.Object, m.view(c.Desired).Object) {
		return true
	}
	// What a rule adds counts only if it is not the stored value.
	return slices.ContainsFunc(fields.Changed(m.view(c.Desired).Object, rebased.Object), func(path fieldpath.Path) bool {
		return !satisfiedAt(c.Live, rebased, path)
	})
}
