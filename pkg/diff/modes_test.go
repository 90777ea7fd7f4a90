package diff_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// inModes runs a test in each of the modes, on a server of its own.
func inModes(t *testing.T, name string, test func(*testing.T, *server, diff.Mode), modes ...diff.Mode) {
	for _, mode := range modes {
		t.Run(name+"/"+string(mode), func(t *testing.T) { test(t, newServer(t), mode) })
	}
}

func TestWhatEachModeShows(t *testing.T) {
	const same = "update .spec.replicas"
	for name, test := range map[string]struct {
		deployed, edit, desired  string
		ssa, lastApplied, rebase string
	}{
		"unchanged":          {"replicas: 2", "", "replicas: 2", "noop", "noop", "noop"},
		"a new value":        {"replicas: 2", "", "replicas: 3", same, same, same},
		"a server's default": {"paused: true", "", "paused: true", "noop", "noop", same},
		"a dropped field":    {"replicas: 2, paused: true", "", "replicas: 2", "update .spec.paused", "update .spec.paused", "update .spec.paused"},
		"another's field":    {"replicas: 2", "spec: {paused: true}", "replicas: 2", "noop", "update .spec.paused", "update .spec.paused"},
		"drift":              {"replicas: 2", "spec: {replicas: 5}", "replicas: 2", same, same, same},
		"a status":           {"replicas: 2", "status: {replicas: 2}", "replicas: 2", "noop", "noop", "noop"},
	} {
		want := map[diff.Mode]string{diff.SSA: test.ssa, diff.LastApplied: test.lastApplied, diff.Rebase: test.rebase}
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web(test.deployed))
			s.edit(t, "operator", test.edit)
			assert.Equal(t, want[mode], describe(s.plan(t, diff.Options{Mode: mode}, web(test.desired))))
		}, diff.SSA, diff.LastApplied, diff.Rebase)
	}
}

func TestAnAbsentObject(t *testing.T) {
	for annotation, want := range map[string]diff.Op{"plain": diff.Create, names.Exists: diff.Exists, names.Noop: diff.Noop} {
		inModes(t, annotation, func(t *testing.T, s *server, mode diff.Mode) {
			change := s.plan(t, diff.Options{Mode: mode}, web("replicas: 2", annotation, ""))
			assert.Equal(t, want, change.Op)
			assert.Equal(t, want == diff.Create, change.Requests() != nil)
		}, diff.SSA, diff.LastApplied, diff.Rebase)
	}
}

func TestImmutableFields(t *testing.T) {
	for name, test := range map[string]struct {
		options            diff.Options
		strategy           diff.Strategy
		immutable, replace bool
	}{
		"by default":          {immutable: true},
		"with consent":        {options: diff.Options{ReplaceImmutable: true}, immutable: true, replace: true},
		"fallback-on-replace": {strategy: diff.FallbackOnReplace, immutable: true, replace: true},
		"default strategy":    {options: diff.Options{UpdateStrategy: diff.AlwaysReplace}, immutable: true, replace: true},
		"skipped":             {options: diff.Options{ReplaceImmutable: true}, strategy: diff.Skip},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			s.deploy(t, mode, web("replicas: 2, selector: {matchLabels: {tier: a}}"))
			desired := web("replicas: 3, selector: {matchLabels: {tier: b}}")
			if test.strategy != "" {
				desired.SetAnnotations(map[string]string{names.UpdateStrategy: string(test.strategy)})
			}
			test.options.Mode = mode
			change := s.plan(t, test.options, desired)
			assert.Equal(t, test.replace, change.Replace)
			assert.Equal(t, test.replace, change.Requests() != nil, "only a replacement has something to send")
			require.Equal(t, test.immutable, change.Immutable != nil)
			if test.immutable {
				assert.Equal(t, []string{".spec.selector.matchLabels.tier"}, change.Immutable.Fields)
			}
		}, diff.SSA, diff.LastApplied)
	}
}

func TestAnInvalidManifestIsNoReasonToReplace(t *testing.T) {
	inModes(t, "negative replicas", func(t *testing.T, s *server, mode diff.Mode) {
		s.deploy(t, mode, web("replicas: 2"))
		_, err := s.factory(diff.Options{Mode: mode, ReplaceImmutable: true}).Diff(t.Context(), web("\n\n replicas: -1"))
		require.ErrorContains(t, err, "must be greater than or equal to 0")
		located, ok := errors.AsType[*resources.Error](err)
		require.True(t, ok)
		assert.Equal(t, "web", located.Object.Name)
		assert.Equal(t, "web.yml:3", located.Source.String())
	}, diff.SSA, diff.LastApplied)
}

func TestWithoutThePermissionToDryRun(t *testing.T) {
	inModes(t, "update", func(t *testing.T, s *server, mode diff.Mode) {
		s.deploy(t, mode, web("paused: true"))
		s.refuse = apierrors.NewForbidden(deployments, "web", errors.New(`User "viewer" cannot patch resource "deployments"`))
		change := s.plan(t, diff.Options{Mode: mode}, web("paused: false"))
		assert.Equal(t, diff.Approximate, change.Accuracy)
		assert.Equal(t, "update .spec.paused", describe(change), "the default of the replicas is no change")
	}, diff.SSA, diff.LastApplied)
}

func TestADigestSparesTheDryRun(t *testing.T) {
	for name, test := range map[string]struct {
		edit, desired string
		dryRunAll     bool
		asks          bool
		want          diff.Op
	}{
		"unchanged":      {desired: "paused: true", want: diff.Noop},
		"a new status":   {edit: "status: {replicas: 1}", desired: "paused: true", want: diff.Noop},
		"told to ask":    {desired: "paused: true", dryRunAll: true, asks: true, want: diff.Noop},
		"a new manifest": {desired: "paused: false", asks: true, want: diff.Update},
		"drift":          {edit: "spec: {paused: false}", desired: "paused: true", asks: true, want: diff.Update},
		"a lost field":   {edit: "spec: {paused: null}", desired: "paused: true", asks: true, want: diff.Update},
	} {
		inModes(t, name, func(t *testing.T, s *server, mode diff.Mode) {
			digest := s.deploy(t, mode, web("paused: true"))
			s.edit(t, "operator", test.edit)
			s.dryRuns = 0
			factory := s.factory(diff.Options{Mode: mode, DryRunAll: test.dryRunAll})
			change, err := factory.Plan(t.Context(), diff.Input{Desired: web(test.desired), Live: s.live(t), Digest: digest})
			require.NoError(t, err)
			assert.Equal(t, test.want, change.Op)
			assert.Equal(t, test.asks, s.dryRuns > 0)
		}, diff.SSA, diff.LastApplied)
	}
}
