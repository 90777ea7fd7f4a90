package changerule

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseRule(t *testing.T) {
	for text, want := range map[string]Rule{
		"upsert after upserting x.io/db":   {Op: Upsert, TargetOp: Upsert, Group: "x.io/db"},
		"delete before upserting a-{name}": {Op: Delete, Before: true, TargetOp: Upsert, Group: "a-{name}"},
		"upsert before deleting a":         {Op: Upsert, Before: true, TargetOp: Delete, Group: "a"},
	} {
		got, err := ParseRule(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{
		"", "upsert after upserting", "upsert after upserting ", "upsert  after upserting a", "upsert after upserting a b",
		"create after upserting a", "upsert with upserting a", "upsert after upsert a", "upsert after upserting a\n",
	} {
		_, err := ParseRule(text)
		assert.ErrorContains(t, err, "must read", text)
	}
}

func FuzzParseRule(f *testing.F) {
	f.Add("upsert after upserting a")
	f.Add("delete before deleting x.io/{name}")
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(text)
		if err != nil {
			require.Zero(t, rule)
			return
		}
		require.Equal(t, text, strings.Join([]string{
			map[Op]string{Upsert: "upsert", Delete: "delete"}[rule.Op],
			map[bool]string{true: "before", false: "after"}[rule.Before],
			map[Op]string{Upsert: "upserting", Delete: "deleting"}[rule.TargetOp],
			rule.Group,
		}, " "))
	})
}
