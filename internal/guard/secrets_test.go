package guard

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/pkg/diff"
)

func TestSecretValues(t *testing.T) {
	adopting := func(kind string, after map[string]any) Plan {
		live, result := object(t, kind, "db"), object(t, kind, "db")
		live.Object["data"], result.Object["data"] = map[string]any{"password": "a", "user": "b"}, after
		return Plan{Adopted: []*diff.Change{{Op: diff.Update, Live: live, Before: live, After: result}}}
	}
	removedFrom := func(manager string) Plan {
		plan := adopting("Secret", map[string]any{"password": "a"})
		plan.Adopted[0].Live.SetManagedFields([]metav1.ManagedFieldsEntry{{
			Manager: manager, Operation: "Update", APIVersion: "v1", FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:data":{"f:user":{}}}`),
		}})
		return plan
	}
	consented := adopting("Secret", nil)
	consented.AllowSecretChanges = true
	cases{
		"a new key":       {adopting("Secret", map[string]any{"password": "a", "user": "b", "host": "c"}), ""},
		"a changed value": {adopting("Secret", map[string]any{"password": "c", "user": "b"}), ": password\n"},
		"a removed key":   {adopting("Secret", map[string]any{"password": "a"}), ": user (removed)\n"},
		"left a manifest": {removedFrom("helm"), ""},
		"added by hand":   {removedFrom("kubectl-patch"), ": user (removed)\n"},
		"a ConfigMap":     {adopting("ConfigMap", nil), ""},
		"with consent":    {consented, ""},
	}.run(t, secretValues)
}
