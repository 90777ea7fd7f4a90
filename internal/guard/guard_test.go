package guard

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

func object(t *testing.T, kind, name string, annotations ...string) *resources.Object {
	t.Helper()
	objects, err := resources.Parse("app.yml", fmt.Appendf(nil, "{apiVersion: v1, kind: %s, metadata: {name: %s}}", kind, name))
	require.NoError(t, err)
	for pair := range slices.Chunk(annotations, 2) {
		manifest.SetAnnotation(objects[0], pair[0], pair[1])
	}
	return objects[0]
}

func steps(prune bool, changes ...diff.Change) []*clusterapply.Step {
	var list []*clusterapply.Step
	for _, change := range changes {
		list = append(list, &clusterapply.Step{Change: &change, Prune: prune})
	}
	return list
}

func deleting(o *resources.Object) diff.Change { return diff.Change{Op: diff.Delete, Live: o} }

func replacing(o *resources.Object) diff.Change {
	return diff.Change{Op: diff.Update, Desired: o, Live: o, Replace: true}
}

// cases holds, by name, a plan and a part of its refusal, which is empty if the plan passes.
type cases map[string]struct {
	plan Plan
	want string
}

func (c cases) run(t *testing.T, guard func(Plan) error) {
	for name, test := range c {
		t.Run(name, func(t *testing.T) {
			if test.want == "" {
				assert.NoError(t, guard(test.plan))
				return
			}
			assert.ErrorContains(t, guard(test.plan), test.want)
			assert.ErrorContains(t, Check(test.plan), test.want, "the guard is listed")
			assert.NotEmpty(t, refusal.All(guard(test.plan)), "the refusal is typed")
		})
	}
}

func TestConflicts(t *testing.T) {
	conflicting := func(forced bool) Plan {
		conflict := diff.Conflict{Field: `.spec.containers[name="a b"].image`, Managers: []string{"hpa"}, Theirs: int64(5), Forced: forced}
		return Plan{Steps: steps(false, diff.Change{Op: diff.Update, Desired: object(t, "Pod", "web"), Conflicts: []diff.Conflict{conflict}})}
	}
	cases{
		"names the manager":  {conflicting(false), "theirs:   5 (managed by hpa)"},
		"quotes the command": {conflicting(false), `PlanOptions.ForceFields '.spec.containers[name="a b"].image'`},
		"forced":             {conflicting(true), ""},
	}.run(t, conflicts)
}

func TestImmutable(t *testing.T) {
	update := diff.Change{Op: diff.Update, Desired: object(t, "Service", "web"), Immutable: &diff.Immutable{Fields: []string{".spec.clusterIP"}, Reason: "no"}}
	replacement := update
	replacement.Replace = true
	cases{
		"update":      {Plan{Steps: steps(false, update)}, ".spec.clusterIP cannot be changed in place. API server says: no"},
		"replacement": {Plan{Steps: steps(false, replacement)}, ""},
	}.run(t, immutable)
}

func TestProtected(t *testing.T) {
	kept := object(t, "Secret", "keys", names.Protect, "true")
	version := func(n int) *resources.Object {
		return object(t, "Secret", fmt.Sprint("keys-ver-", n), names.Protect, "true", names.Versioned, "")
	}
	versions := map[resources.Key]*resources.Object{version(1).Key(): version(1), version(2).Key(): version(2)}
	cases{
		"deleted":          {Plan{Steps: steps(true, deleting(kept)), AllowDataLoss: true}, "would be deleted"},
		"replaced":         {Plan{Steps: steps(false, replacing(kept))}, "would be replaced"},
		"orphaned":         {Plan{Steps: steps(true, diff.Change{Op: diff.Delete, Live: kept, Strategy: diff.Orphan})}, ""},
		"annotation false": {Plan{Steps: steps(true, deleting(object(t, "Secret", "keys", names.Protect, "false")))}, ""},
		"old version":      {Plan{Steps: steps(true, deleting(version(1))), Live: versions}, ""},
		"newest version":   {Plan{Steps: steps(true, deleting(version(2))), Live: versions}, "keys-ver-2"},
		"dependent":        {Plan{Dependents: []Dependent{{Description: "takes keys along", Protected: true}}}, "takes keys along"},
	}.run(t, protected)
}

func TestDataLoss(t *testing.T) {
	claim := object(t, "PersistentVolumeClaim", "data")
	others := []Dependent{{Description: "takes another app along"}}
	cases{
		"pruned claim":           {Plan{Steps: steps(true, deleting(claim))}, "would be deleted, and with it the data on the volume"},
		"replaced Namespace":     {Plan{Steps: steps(false, replacing(object(t, "Namespace", "shop")))}, "would be replaced, and with it everything in it"},
		"ConfigMap":              {Plan{Steps: steps(true, deleting(object(t, "ConfigMap", "a")))}, ""},
		"consent":                {Plan{Steps: steps(true, deleting(claim)), Dependents: others, AllowDataLoss: true}, ""},
		"claim of a deleted app": {Plan{Action: DeleteApp, Steps: steps(false, deleting(claim))}, ""},
		"claim of a pruned app":  {Plan{Action: PruneApp, Steps: steps(false, deleting(claim))}, "the data on the volume"},
		"another's object":       {Plan{Action: DeleteApp, Dependents: others}, "takes another app along"},
	}.run(t, dataLoss)
}

func TestMaxDeletes(t *testing.T) {
	two := []diff.Change{deleting(object(t, "ConfigMap", "a")), deleting(object(t, "ConfigMap", "b"))}
	cases{
		"no limit":     {Plan{Steps: steps(true, two...)}, ""},
		"at the limit": {Plan{Steps: steps(true, two...), MaxDeletes: new(2)}, ""},
		"past it":      {Plan{Steps: steps(true, two...), MaxDeletes: new(1)}, "prune 2 objects, more than PlanOptions.MaxDeletes 1"},
		"deleted app":  {Plan{Action: DeleteApp, Steps: steps(false, two...), MaxDeletes: new(0)}, ""},
		"pruned app":   {Plan{Action: PruneApp, Steps: steps(false, two...), MaxDeletes: new(0)}, "pass PlanOptions.MaxDeletes 2"},
	}.run(t, maxDeletes)
}

func TestUnreadable(t *testing.T) {
	cases{
		"none":   {Plan{}, ""},
		"sorted": {Plan{Unreadable: map[resources.Key]error{{Name: "b"}: errors.New("b is forbidden"), {Name: "a"}: errors.New("a is forbidden")}}, "a is forbidden\nb is forbidden"},
	}.run(t, unreadable)
}

func TestUnlisted(t *testing.T) {
	lines := []string{"cannot list widgets"}
	cases{
		"delete":  {Plan{Action: DeleteApp, Unlisted: lines}, "cannot list widgets"},
		"consent": {Plan{Action: DeleteApp, Unlisted: lines, AllowUnlisted: true}, ""},
		"deploy":  {Plan{Unlisted: lines}, ""},
	}.run(t, unlisted)
}

func TestMountedClaims(t *testing.T) {
	claim := object(t, "PersistentVolumeClaim", "data")
	mounted := map[resources.Key][]string{claim.Key(): {"db-0", "db-1"}}
	cases{
		"replaced":    {Plan{Steps: steps(false, replacing(claim)), MountedBy: mounted, AllowDataLoss: true}, "is mounted by pod db-0, db-1"},
		"not mounted": {Plan{Steps: steps(false, replacing(claim))}, ""},
		"pruned":      {Plan{Steps: steps(true, deleting(claim)), MountedBy: mounted}, ""},
	}.run(t, mountedClaims)
}

func TestClaimsInRollback(t *testing.T) {
	claim := steps(false, replacing(object(t, "PersistentVolumeClaim", "data")))
	cases{
		"rollback":     {Plan{Rollback: true, Steps: claim, AllowDataLoss: true}, "A rollback never replaces a volume claim"},
		"deploy":       {Plan{Steps: claim}, ""},
		"another kind": {Plan{Rollback: true, Steps: steps(false, replacing(object(t, "Service", "web")))}, ""},
	}.run(t, claimsInRollback)
}
