package clusterapply_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/clusterapply"
)

const (
	changeGroup = "kapp.k14s.io/change-group"
	changeRule  = "kapp.k14s.io/change-rule"
)

type steps = []*clusterapply.Step

func TestOrderOfWrites(t *testing.T) {
	afterSlow := []string{"POST slow", "slow has finished", "POST next"}
	for name, test := range map[string]struct {
		plan func(*testing.T, *server) (steps, clusterapply.Dependency)
		want []string
	}{
		"settings before their users": {func(t *testing.T, s *server) (_ steps, none clusterapply.Dependency) {
			return steps{s.creating(t, "Job/work"), s.creating(t, "ConfigMap/settings")}, none
		}, []string{"POST settings", "POST work"}},
		"a change rule waits until ready": {func(t *testing.T, s *server) (_ steps, none clusterapply.Dependency) {
			return steps{s.creating(t, "ConfigMap/next", changeRule, "upsert after upserting db"), s.creating(t, "Job/slow", changeGroup, "db")}, none
		}, afterSlow},
		"a stage beats the built-in rules": {func(t *testing.T, s *server) (_ steps, none clusterapply.Dependency) {
			return inStages(s.creating(t, "Job/slow"), s.creating(t, "ConfigMap/next")), none
		}, afterSlow},
		"a dependency beats them too": {func(t *testing.T, s *server) (steps, clusterapply.Dependency) {
			all := steps{s.creating(t, "ConfigMap/next"), s.creating(t, "Job/slow")}
			return all, clusterapply.Dependency{First: all[1:], Then: all[:1]}
		}, afterSlow},
		"prunes come last": {func(t *testing.T, s *server) (_ steps, none clusterapply.Dependency) {
			return steps{s.pruning(), s.creating(t, "Job/slow")}, none
		}, []string{"POST slow", "slow has finished", "DELETE old"}},
		"unless one is in the way": {func(t *testing.T, s *server) (steps, clusterapply.Dependency) {
			all := steps{s.creating(t, "Job/work"), s.pruning()}
			return all, clusterapply.Dependency{First: all[1:], Then: all[:1], EvenIfPrune: true}
		}, []string{"DELETE old", "POST work"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			all, dependency := test.plan(t, s)
			require.NoError(t, s.apply(t, clusterapply.Options{}, all, dependency))
			assert.Equal(t, test.want, s.log)
		})
	}
}

func TestACycleOfRulesIsAnError(t *testing.T) {
	s := newServer(t)
	a, b := s.creating(t, "Job/a"), s.creating(t, "Job/b")
	a.Desired.SetAnnotations(map[string]string{changeGroup: "a", changeRule: "upsert after upserting b"})
	b.Desired.SetAnnotations(map[string]string{changeGroup: "b", changeRule: "upsert after upserting a"})
	_, err := clusterapply.Order(steps{a, b}, nil)
	require.ErrorContains(t, err, "cycle")
	assert.ErrorContains(t, err, "job/a")
	assert.ErrorContains(t, err, "job/b")
}
