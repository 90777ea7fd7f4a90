package hooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

func annotated(pairs ...string) *resources.Object {
	o := resources.New(map[string]any{})
	for i := 0; i < len(pairs); i += 2 {
		manifest.SetAnnotation(o, pairs[i], pairs[i+1])
	}
	return o
}

func TestParseHook(t *testing.T) {
	for _, test := range []struct {
		events, weight, policy string
		want                   *Hook
		err                    string
	}{
		{},
		{events: "crd-install"},
		{events: "Pre-Install, test", weight: " -5", want: &Hook{events: []string{"pre-install", "test"}, Weight: -5, Recreate: true}},
		{events: "test", policy: "hook-failed,hook-succeeded", want: &Hook{events: []string{"test"}, Recreate: true, DeleteOnSuccess: true, DeleteOnFailure: true}},
		{events: "pre-instal", err: `unknown hook "pre-instal"`},
		{events: "test", weight: "1.5", policy: "hook-failed", want: &Hook{events: []string{"test"}, DeleteOnFailure: true}},
	} {
		got, err := ParseHook(annotated(hookAnnotation, test.events, weightAnnotation, test.weight, deletePolicyAnnotation, test.policy))
		if test.err != "" {
			require.ErrorContains(t, err, test.err)
		} else {
			require.NoError(t, err)
		}
		assert.Equal(t, test.want, got)
	}
}

func TestReleaseWarningQuotesOnlyRealNames(t *testing.T) {
	warning := func(name string) string {
		return ReleaseWarning(annotated("meta.helm.sh/release-name", name, "meta.helm.sh/release-namespace", "prod"))
	}
	assert.Contains(t, warning("shop"), "kubectl delete secret -n prod -l owner=helm,name=shop")
	assert.Empty(t, warning(""))
	assert.Empty(t, warning("two words"))
}
