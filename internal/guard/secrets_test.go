package guard

import (
	"testing"

	"github.com/deployer/deployer/pkg/diff"
)

func TestSecretValues(t *testing.T) {
	adopting := func(kind string, after map[string]any) Plan {
		live, result := object(t, "v1", kind, "db"), object(t, "v1", kind, "db")
		live.Object["data"], result.Object["data"] = map[string]any{"password": "a", "user": "b"}, after
		return Plan{Adopted: []*diff.Change{{Op: diff.Update, Live: live, Before: live, After: result}}}
	}
	consented := adopting("Secret", nil)
	consented.AllowSecretChanges = true
	cases{
		"a new key":       {adopting("Secret", map[string]any{"password": "a", "user": "b", "host": "c"}), ""},
		"a changed value": {adopting("Secret", map[string]any{"password": "c", "user": "b"}), ": password\n"},
		"a removed key":   {adopting("Secret", map[string]any{"password": "a"}), ": user (removed)\n"},
		"a ConfigMap":     {adopting("ConfigMap", nil), ""},
		"with consent":    {consented, ""},
	}.run(t, secretValues)
}
