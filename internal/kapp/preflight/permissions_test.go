package preflight

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/testcluster/stage"
	"github.com/deployer/deployer/pkg/diff"
)

const rbac = "apiVersion: rbac.authorization.k8s.io/v1"

// change names the object "a" unless it has a name, and puts it in the stage's namespace.
func change(t *testing.T, s *stage.Stage, c diff.Change, text string) *Change {
	o := stage.Parse(t, "{"+text+"}")
	if o.GetName() == "" {
		o.SetName("a")
	}
	o.SetNamespace(s.Namespace)
	if c.Op == diff.Delete {
		c.Live = o
	} else {
		c.Desired = o
	}
	return &Change{Change: &c}
}

func TestVerbsThatChangesNeed(t *testing.T) {
	s := stage.New(t)
	user := s.User(`{apiGroups: [''], resources: [configmaps], verbs: [create, update]}, {apiGroups: [''], resources: [secrets], verbs: [patch]},
{apiGroups: [''], resources: [services], verbs: [create, update, patch], resourceNames: [a]}`)
	ssa := &write.Requests{Apply: true}
	for name, c := range map[string]struct {
		change     diff.Change
		write      *write.Requests
		kind, want string
	}{
		"create":              {diff.Change{Op: diff.Create}, nil, "ConfigMap", ""},
		"denied create":       {diff.Change{Op: diff.Create}, nil, "Pod", `"create" /v1, Resource=pods`},
		"denied update":       {diff.Change{Op: diff.Update}, nil, "Secret", `"update" /v1, Resource=secrets`},
		"denied delete":       {diff.Change{Op: diff.Delete}, nil, "ConfigMap", `"delete" /v1, Resource=configmaps`},
		"replace":             {diff.Change{Op: diff.Update, Replace: true}, nil, "ConfigMap", `"delete"`},
		"orphan":              {diff.Change{Op: diff.Delete, Strategy: diff.Orphan}, nil, "Secret", ""},
		"unchanged":           {diff.Change{Op: diff.Noop}, nil, "Pod", ""},
		"skipped":             {diff.Change{Op: diff.Update, Strategy: diff.Skip}, nil, "Pod", ""},
		"apply":               {diff.Change{Op: diff.Update}, ssa, "Secret", ""},
		"denied apply":        {diff.Change{Op: diff.Update}, ssa, "ConfigMap", `"patch"`},
		"apply that creates":  {diff.Change{Op: diff.Create}, ssa, "Secret", `"create"`},
		"apply by name":       {diff.Change{Op: diff.Create}, ssa, "Service", ""},
		"a POST has no names": {diff.Change{Op: diff.Create}, nil, "Service", `"create"`},
	} {
		t.Run(name, func(t *testing.T) {
			planned := change(t, s, c.change, "apiVersion: v1, kind: "+c.kind)
			planned.Write = c.write
			err := Run(t.Context(), user, Checks, []*Change{planned})
			if c.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "not permitted to "+c.want)
			}
		})
	}
}

func TestEscalationAgreesWithTheServer(t *testing.T) {
	s := stage.New(t)
	const held, lacked = "{apiGroups: [''], resources: [pods/log], verbs: [get]}", "{apiGroups: [''], resources: [pods], verbs: [get]}"
	const manage = held + ", {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, create, update]}"
	plain := s.User(manage)
	trusted := s.User(manage + ", {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [escalate, bind]}")
	role := func(name, rule string) string {
		return fmt.Sprintf("%s, kind: Role, metadata: {name: %s}, rules: [%s]", rbac, name, rule)
	}
	binding := func(role string) string {
		return rbac + ", kind: RoleBinding, roleRef: {kind: Role, name: " + role + "}"
	}
	s.Create("{%s}", role("small", held))
	s.Create("{%s}", role("big", lacked))

	for text, escalates := range map[string]bool{
		role("a", held): false, role("a", lacked): true, binding("small"): false, binding("big"): true, binding("missing"): true,
	} {
		for user, refused := range map[*cluster.Client]bool{plain: escalates, trusted: false} {
			create := change(t, s, diff.Change{Op: diff.Create}, text)
			_, err := user.Create(t.Context(), create.Desired, cluster.Write{DryRun: true})
			require.Equal(t, refused, err != nil, "%s: %v", text, err)
			if err = Run(t.Context(), user, Checks, []*Change{create}); refused {
				assert.ErrorContains(t, err, `preflight checks failed: running preflight check "PermissionValidation": `+
					`potential privilege escalation, not permitted to "create" rbac.authorization.k8s.io/v1, Kind=`+create.Desired.GetKind()+"\n")
			} else {
				assert.NoError(t, err, text)
			}
		}
	}
	create := diff.Change{Op: diff.Create}
	assert.NoError(t, Run(t.Context(), plain, Checks, []*Change{change(t, s, create, binding("new")), change(t, s, create, role("new", held))}),
		"a role of the same deploy counts")
	assert.ErrorContains(t, Run(t.Context(), plain, Checks, []*Change{change(t, s, create, role("bad", "7"))}), "role/bad")
}

func TestOneReviewServesAKind(t *testing.T) {
	s := stage.New(t)
	create := diff.Change{Op: diff.Create}
	changes := []*Change{change(t, s, create, "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: new.example.com, names: {kind: Mouse, plural: mice}}")}
	for i := range 100 {
		changes = append(changes, change(t, s, create, fmt.Sprintf("apiVersion: new.example.com/v1, kind: Mouse, metadata: {name: m%d}", i)))
	}
	var reviews atomic.Int32
	admin := s.Observed(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "reviews") {
			reviews.Add(1)
		}
	})
	require.NoError(t, Run(t.Context(), admin, Checks, changes))
	assert.EqualValues(t, 4, reviews.Load())

	err := Run(t.Context(), s.User("{apiGroups: [new.example.com], resources: [mice], verbs: [update]}"), Checks, changes)
	assert.ErrorContains(t, err, "not permitted to \"create\" new.example.com/v1, Resource=mice\n  for mouse/m0 (new.example.com/v1) namespace: "+s.Namespace+" and 99 more")
}
