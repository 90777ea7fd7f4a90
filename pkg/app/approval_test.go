package app

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

func TestApproval(t *testing.T) {
	step := func(op diff.Op, uid string, edits ...func(*clusterapply.Step)) *clusterapply.Step {
		o := manifests(t, "ConfigMap a uid: "+uid)[0]
		s := &clusterapply.Step{Change: &diff.Change{Op: op, Desired: o, Live: o}}
		for _, edit := range edits {
			edit(s)
		}
		return s
	}
	update := step(diff.Update, "first")
	const lacks, changed = "now needs a change that the plan lacks", "has changed"
	// exact and atMost are what each kind of approval objects.
	for name, test := range map[string]struct {
		approved, due *clusterapply.Step
		exact, atMost string
	}{
		"the same":            {update, step(diff.Update, "first"), "", ""},
		"less":                {update, step(diff.Noop, "first"), "no longer needs the planned update", ""},
		"more":                {nil, update, lacks, lacks},
		"another operation":   {update, step(diff.Delete, "first"), changed, "delete in place of update"},
		"another object":      {update, step(diff.Update, "second"), changed, "replaced by another object"},
		"only ownership":      {nil, step(diff.Update, "first", func(s *clusterapply.Step) { s.OwnershipOnly = true }), lacks, ""},
		"another's ownership": {nil, step(diff.Update, "first", func(s *clusterapply.Step) { s.OwnershipOnly, s.Conflicts = true, []diff.Conflict{{}} }), lacks, lacks},
		"a hook's own delete": {nil, step(diff.Delete, "first", func(s *clusterapply.Step) { s.Hook = true }), "", ""},
		"a wait":              {nil, step(diff.Exists, "first"), "", ""},
	} {
		for exact, want := range map[bool]string{true: test.exact, false: test.atMost} {
			err := approve(without([]*clusterapply.Step{test.approved}, nil), exact).check([]*clusterapply.Step{test.due})
			if want == "" {
				require.NoError(t, err, name)
			} else {
				require.ErrorContains(t, err, want, name)
			}
		}
	}
}

// The first release saved only the digest, and later ones hold while the effect is the same.
func TestEitherSavedFingerprintSuffices(t *testing.T) {
	steps := []*clusterapply.Step{{Change: diff.Compare(nil, manifests(t, "ConfigMap a")[0])}}
	key := steps[0].Object().Key().String()
	due := approve(steps, true).changes[key]
	for fingerprints, holds := range map[[2]string]bool{{due.Digest, ""}: true, {"moved", due.Effect}: true, {"moved", ""}: false, {"moved", "moved"}: false} {
		saved := approvedChange{Op: due.Op, Object: due.Object, Digest: fingerprints[0], Effect: fingerprints[1]}
		if err := (approval{map[string]approvedChange{key: saved}, true}).check(steps); holds {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "has changed")
		}
	}
}
