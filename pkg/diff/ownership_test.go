package diff_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func TestAFieldThatAnotherManagerHasChanged(t *testing.T) {
	replicas := []string{".spec.replicas"}
	autoscaled := func(context.Context, resources.Key) (diff.Autoscaling, error) { return diff.Autoscaled, nil }
	refused, forced := []string{".spec.replicas of scaler, forced: false"}, []string{".spec.replicas of scaler, forced: true"}
	for name, test := range map[string]struct {
		options     diff.Options
		annotations []string
		conflicts   []string
		// stored is empty where the conflict stands.
		stored string
	}{
		"by default":                {conflicts: refused},
		"force":                     {options: diff.Options{Force: true}, conflicts: forced, stored: "2"},
		"force the field":           {options: diff.Options{ForceFields: replicas}, conflicts: forced, stored: "2"},
		"force another field":       {options: diff.Options{ForceFields: []string{".spec.paused"}}, conflicts: refused},
		"revert only people's":      {options: diff.Options{ForceEdits: true}, conflicts: refused},
		"yield":                     {options: diff.Options{YieldFields: replicas}, stored: "5"},
		"yield beats a wider force": {options: diff.Options{Force: true, YieldFields: replicas}, stored: "5"},
		"yield by annotation":       {annotations: []string{names.YieldFields, replicas[0]}, stored: "5"},
		"create-only":               {annotations: []string{names.CreateOnlyFields, replicas[0]}, stored: "5"},
		"option beats annotation":   {options: diff.Options{ForceFields: replicas}, annotations: []string{names.YieldFields, replicas[0]}, conflicts: forced, stored: "2"},
		"autoscaled":                {options: diff.Options{Autoscaling: autoscaled}, stored: "5"},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web("replicas: 2, paused: true"))
			s.edit(t, "scaler", "spec: {replicas: 5}")
			test.options.Mode = mode
			change := s.plan(t, test.options, web("replicas: 2, paused: false", test.annotations...))
			require.Equal(t, test.conflicts, describeConflicts(change))
			if test.stored != "" {
				s.send(t, change)
				s.requireSpec(t, "paused: false, replicas: "+test.stored)
			}
		}, diff.SSA)
	}
}

func TestAFieldThatOnlyWeHaveWritten(t *testing.T) {
	for name, test := range map[string]struct{ annotation, desired, stored string }{
		"yield follows the manifest":   {names.YieldFields, "replicas: 3", "replicas: 3"},
		"yield outlasts the manifest":  {names.YieldFields, "paused: true", "paused: true, replicas: 2"},
		"create-only keeps its value":  {names.CreateOnlyFields, "paused: true, replicas: 3", "paused: true, replicas: 2"},
		"dropped replicas do not fall": {"no-rule", "paused: true", "paused: true, replicas: 2"},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web("replicas: 2", test.annotation, ".spec.replicas"))
			desired := web(test.desired, test.annotation, ".spec.replicas")
			s.deploy(t, mode, desired)
			s.requireSpec(t, test.stored)
			assert.Equal(t, "noop", describe(s.plan(t, diff.Options{Mode: mode}, desired)))
		}, diff.SSA)
	}
}

func TestAPutOverAnotherManagersField(t *testing.T) {
	for name, test := range map[string]struct {
		options       diff.Options
		manager, edit string
		conflicts     []string
	}{
		"removed":           {diff.Options{PutsConflict: true}, "operator", "spec: {paused: true}", []string{".spec.paused of operator, forced: false"}},
		"reset":             {diff.Options{PutsConflict: true}, "operator", "spec: {replicas: 5}", []string{".spec.replicas of operator, forced: false"}},
		"as kapp does":      {diff.Options{}, "operator", "spec: {paused: true}", nil},
		"yielded":           {diff.Options{PutsConflict: true, YieldFields: []string{".spec.paused"}}, "operator", "spec: {paused: true}", nil},
		"a reverted person": {diff.Options{PutsConflict: true, RemoveEdits: true}, "kubectl-edit", "spec: {paused: true}", nil},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web("replicas: 2"))
			s.edit(t, test.manager, test.edit)
			test.options.Mode = mode
			assert.Equal(t, test.conflicts, describeConflicts(s.plan(t, test.options, web("replicas: 2"))))
		}, diff.LastApplied, diff.Rebase)
	}
}

func TestTakingOverFromAnEarlierTool(t *testing.T) {
	for manager, stored := range map[string]string{
		"kapp":                      "replicas: 3",
		"helm":                      "replicas: 3",
		"kubectl-client-side-apply": "replicas: 3",
		"deployer":                  "replicas: 3",
		"operator":                  "",
	} {
		inModes(t, manager, func(t *testing.T, s *server, mode diff.Mode) {
			earlier := web("replicas: 2, paused: true")
			earlier.SetLabels(nil)
			_, err := s.client.Create(t.Context(), earlier, cluster.Write{Manager: manager})
			require.NoError(t, err)
			s.edit(t, "injector", "spec: {minReadySeconds: 7}")

			change := s.plan(t, diff.Options{Mode: mode}, web("replicas: 3"))
			if stored == "" {
				assert.Equal(t, []string{".spec.replicas of operator, forced: false"}, describeConflicts(change))
				return
			}
			require.Empty(t, change.Conflicts)
			assert.Equal(t, "update .metadata.labels .spec.paused .spec.replicas", describe(change))
			s.send(t, change)
			s.requireSpec(t, stored+", minReadySeconds: 7")
		}, diff.SSA)
	}
}

func TestAChangeOfModeChangesOnlyOwnership(t *testing.T) {
	s := newServer(t)
	s.deploy(t, diff.LastApplied, web("replicas: 2, paused: true"))
	change := s.plan(t, diff.Options{Mode: diff.SSA}, web("replicas: 2, paused: true"))
	assert.True(t, change.OwnershipOnly)
	assert.False(t, change.ChangesContent())
	s.send(t, change)

	s.deploy(t, diff.SSA, web("replicas: 2"))
	s.requireSpec(t, "replicas: 2")
}

func TestRemovingEdits(t *testing.T) {
	for manager, want := range map[string]string{"kubectl-edit": "update .spec.paused", "operator": "noop"} {
		inModes(t, manager, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web("replicas: 2"))
			s.edit(t, manager, "spec: {paused: true}")
			assert.Equal(t, want, describe(s.plan(t, diff.Options{Mode: mode, RemoveEdits: true}, web("replicas: 2"))))
		}, diff.SSA)
	}
}
