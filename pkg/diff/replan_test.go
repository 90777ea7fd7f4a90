package diff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
)

func TestReplanDoesNoMoreThanWasApproved(t *testing.T) {
	for name, test := range map[string]struct {
		edit string
		// The errors are empty where the change still holds.
		ssa, lastApplied string
	}{
		"nothing happened":   {},
		"a new status":       {edit: "status: {replicas: 2}"},
		"another's field":    {edit: "spec: {paused: true}", lastApplied: "it would now also change .spec.paused"},
		"the changed field":  {"spec: {replicas: 5}", ".spec.replicas is now managed by operator", "it would now also change .spec.replicas"},
		"moved to other app": {"metadata: {labels: {owner: billing}}", "gone to another", "gone to another"},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web("replicas: 2"))
			approved := s.plan(t, diff.Options{Mode: mode}, web("replicas: 3"))
			s.edit(t, "operator", test.edit)
			again, err := approved.Replan(t.Context(), false)
			if want := map[diff.Mode]string{diff.SSA: test.ssa, diff.LastApplied: test.lastApplied}[mode]; want != "" {
				require.ErrorContains(t, err, want)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, "update .spec.replicas", describe(again))
			assert.Equal(t, approved.EffectFingerprint(), again.EffectFingerprint())
			s.send(t, again)
		}, diff.SSA, diff.LastApplied)
	}
}

func TestReplanDoesNotBringBackADeletedObject(t *testing.T) {
	inModes(t, "update", func(t *testing.T, s *server, mode diff.Mode) {
		s.deploy(t, mode, web("replicas: 2"))
		approved := s.plan(t, diff.Options{Mode: mode}, web("replicas: 3"))
		s.stored = nil
		_, err := approved.Replan(t.Context(), false)
		assert.ErrorContains(t, err, "it was deleted after the plan was made")
	}, diff.SSA, diff.LastApplied)
}

func TestReplanOfACreateThatMeetsAnObject(t *testing.T) {
	for name, test := range map[string]struct {
		owner    string
		strategy diff.Strategy
		takes    bool
	}{
		"of no app":                      {},
		"our own, whose answer got lost": {owner: "shop", takes: true},
		"of no app, with a fallback":     {strategy: diff.FallbackOnUpdate, takes: true},
		"of another app":                 {owner: "billing", strategy: diff.FallbackOnUpdate},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			approved := s.plan(t, diff.Options{Mode: mode}, web("replicas: 2", names.CreateStrategy, string(test.strategy)))
			appeared := web("replicas: 2")
			if appeared.SetLabels(nil); test.owner != "" {
				appeared.SetLabels(map[string]string{"owner": test.owner})
			}
			_, err := s.client.Create(t.Context(), appeared, cluster.Write{Manager: "deployer"})
			require.NoError(t, err)
			again, err := approved.Replan(t.Context(), false)
			if !test.takes {
				require.ErrorContains(t, err, `deployments.apps "web" already exists`)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, diff.Update, again.Op)
		}, diff.SSA, diff.LastApplied)
	}
}
