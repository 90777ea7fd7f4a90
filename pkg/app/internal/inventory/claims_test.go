package inventory

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

func TestClaimsNamedAfterAStatefulSet(t *testing.T) {
	set := resources.New(map[string]any{"spec": map[string]any{"selector": map[string]any{"matchLabels": map[string]any{"app": "db"}}}})
	set.SetName("db")
	for _, test := range []struct {
		name, label, template string
		made                  bool
	}{
		{"data-db-0", "db", "data", true},
		{"my-data-db-12", "db", "my-data", true},
		{"data-db-0", "", "data", false},
		{"data-my-db-0", "my-db", "data-my", false},
		{"data-db-old", "db", "", false},
		{"data-db-0-copy", "db", "", false},
		{"db-0", "db", "", false},
	} {
		claim := resources.New(map[string]any{})
		claim.SetName(test.name)
		claim.SetLabels(map[string]string{"app": test.label})
		var want []Claim
		if test.template != "" {
			want = []Claim{{claim, test.template, test.made}}
		}
		require.Equal(t, want, claimsNamedAfter(set, []*resources.Object{claim}), test.name)
	}
}
