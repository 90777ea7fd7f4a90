package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// parse reads a deploy's flags and does nothing with them.
func parse(t *testing.T, p persona, args ...string) (*session, *appFlags, *change) {
	t.Helper()
	s := &session{persona: p, ui: ui.New(io.Discard, io.Discard, p.style)}
	cmd := &cobra.Command{}
	s.addGlobalFlags(cmd)
	s.addAppFlags(cmd)
	c := s.addDeployFlags(cmd)
	require.NoError(t, cmd.ParseFlags(args))
	require.NoError(t, s.begin(cmd))
	return s, &s.app, c
}

func TestPlanOptions(t *testing.T) {
	tests := []struct {
		persona    persona
		env, flags string
		want       app.PlanOptions
	}{
		{persona: asDeployer},
		{persona: asDeployer, flags: "--ssa-enabled", want: app.PlanOptions{SSA: new(true)}},
		{persona: asDeployer, env: "true", want: app.PlanOptions{SSA: new(true)}},
		{persona: asDeployer, env: "true", flags: "--ssa=false", want: app.PlanOptions{SSA: new(false)}},
		{persona: asDeployer, env: "false", flags: "--ssa-force", want: app.PlanOptions{SSA: new(true), Force: true}},
		{persona: asDeployer, flags: "--diff-against-last-applied=false", want: app.PlanOptions{DiffAgainstLastApplied: new(false)}},
		{persona: asDeployer, flags: `--ssa-yield-field .ports[port=80,protocol="TCP"] --ssa-yield-field .a`,
			want: app.PlanOptions{YieldFields: []string{`.ports[port=80,protocol="TCP"]`, ".a"}}},
		{persona: asDeployer, flags: "--wait=false --max-deletes 0 --map-ns a=b,c=d --map-ns e=f", want: app.PlanOptions{
			NoWait: true, MaxDeletes: new(0), Kapp: &kapp.Options{MapNamespaces: map[string]string{"a": "b", "c": "d", "e": "f"}},
		}},
		{persona: asKapp, want: app.PlanOptions{Adopt: true, AllowDataLoss: true, Kapp: &asKapp.plan}},
		{persona: asKapp, flags: "--adopt=false", want: app.PlanOptions{AllowDataLoss: true, Kapp: &asKapp.plan}},
	}
	for _, test := range tests {
		t.Setenv("DEPLOYER_SSA", test.env)
		s, _, c := parse(t, test.persona, strings.Fields(test.flags)...)
		got, err := s.planOptions(c.plan)
		require.NoError(t, err)
		if test.want.Kapp == nil {
			test.want.Kapp = &kapp.Options{}
		}
		assert.Equal(t, test.want, got, test.flags)
	}
}

const kubeconfig = `
clusters:
- {name: one, cluster: {server: "https://127.0.0.1:1"}}
- {name: two, cluster: {server: "https://SECOND"}}
contexts:
- {name: one, context: {cluster: one, namespace: first}}
- {name: two, context: {cluster: two}}
current-context: `

func TestConnectionSettings(t *testing.T) {
	inline := strings.Replace(kubeconfig, "SECOND", "${KAPP_KUBERNETES_SERVICE_HOST_PORT}", 1) + "two"
	tests := map[string]struct {
		env             map[string]string
		args            []string
		host, namespace string
	}{
		"KUBECONFIG":       {map[string]string{"KUBECONFIG": "config"}, nil, "127.0.0.1:1", "first"},
		"kubectl's flags":  {nil, []string{"--kubeconfig=config", "--context=two"}, "127.0.0.1:2", "default"},
		"kapp's variables": {map[string]string{"KAPP_KUBECONFIG": "config", "KAPP_KUBECONFIG_CONTEXT": "two", "KAPP_NAMESPACE": "env"}, nil, "127.0.0.1:2", "env"},
		"flags win": {
			map[string]string{"KAPP_KUBECONFIG": "gone", "KAPP_KUBECONFIG_CONTEXT": "two", "KAPP_NAMESPACE": "env"},
			[]string{"--kubeconfig=config", "--kubeconfig-context=one", "-n=flag"}, "127.0.0.1:1", "flag",
		},
		"inline wins": {
			map[string]string{"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "3"},
			[]string{"--kubeconfig=config", "--context=one", "--kubeconfig-yaml", inline}, "127.0.0.1:3", "default",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			require.NoError(t, os.WriteFile("config", []byte(strings.Replace(kubeconfig, "SECOND", "127.0.0.1:2", 1)+"one"), 0o600))
			for key, value := range test.env {
				t.Setenv(key, value)
			}
			s, _, _ := parse(t, asDeployer, test.args...)
			require.NoError(t, s.loadConfig())
			assert.Equal(t, "https://"+test.host, s.config.Host)
			assert.Equal(t, test.namespace, s.namespace)
			assert.Zero(t, s.config.QPS)
		})
	}
}

func TestRollbackLine(t *testing.T) {
	s, target, _ := parse(t, personaOf("kubectl-deployer"), "-a=web", "--context=it's $prod", "--token=secret", "--as-group=a", "--as-group=b")
	s.namespace = "shop"
	assert.Equal(t, `kubectl deployer rollback -a web -n shop --to 3 --context 'it'\''s $prod' --as-group a --as-group b`, s.rollbackLine(s.ref(target.name), 3))
}

func TestAimAtASavedPlan(t *testing.T) {
	planned := app.Ref{Name: "web", Namespace: "shop"}
	s, target, _ := parse(t, asDeployer, "-a=web")
	require.NoError(t, s.aimAt(planned))
	assert.Equal(t, &appFlags{"web", "shop"}, target)
	assert.Equal(t, "shop", s.overrides.Context.Namespace)

	s, _, _ = parse(t, asDeployer, "-n=other")
	assert.EqualError(t, s.aimAt(planned), "The plan was made with --namespace shop, not other")
}

func TestSplitPaths(t *testing.T) {
	isolate(t)
	for text, want := range map[string][]string{
		"a,b.yml":                         {"a,b.yml"},
		"old.yml,new.yml":                 {"old.yml", "new.yml"},
		"https://example.test/?of=a,b":    {"https://example.test/?of=a,b"},
		"https://a.test/x,https://b.test": {"https://a.test/x", "https://b.test"},
	} {
		assert.Equal(t, want, splitPaths(text))
	}
}

func TestAdvise(t *testing.T) {
	const host = "https://127.0.0.1:1"
	request := func(address, cause string) error {
		return fmt.Errorf("listing: %w", &url.Error{Op: "Get", URL: address, Err: errors.New(cause)})
	}
	forbidden := func(cause string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "", errors.New(cause))
	}
	for want, err := range map[string]error{
		"Cannot reach the cluster at https://127.0.0.1:1 (refused).": request(host+"/api", "refused"),
		"credential plugin failed":                                   request(host+"/api", "getting credentials: exit 1"),
		"did not accept your credentials":                            apierrors.NewUnauthorized(""),
		`denied a request: pods is forbidden: User "u" cannot list`:  forbidden(`User "u" cannot list resource "pods"`),
	} {
		sentence, next := advise(err, host)
		assert.Contains(t, sentence, want)
		assert.NotEmpty(t, next)
	}
	for _, err := range []error{request(host+"0/web.yml", "refused"), forbidden("exceeded quota")} {
		sentence, _ := advise(err, host)
		assert.Empty(t, sentence)
	}
}

func TestGrants(t *testing.T) {
	object := func(apiVersion, kind, namespace, name string) *resources.Object {
		return resources.New(map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name, "namespace": namespace}})
	}
	binding := object("rbac.authorization.k8s.io/v1", "RoleBinding", "ns", "reads")
	binding.Object["roleRef"] = map[string]any{"name": "reader"}
	binding.Object["subjects"] = []any{map[string]any{"kind": "ServiceAccount", "name": "api"}, map[string]any{"kind": "User", "name": "idle"}}
	assert.Equal(t, []ui.Grant{
		{Namespace: "ns", Name: "api", BindingNamespace: "ns", Binding: "reads", Role: "reader"}, {Namespace: "ns", Name: "idle"},
	}, grants([]*resources.Object{object("v1", "ServiceAccount", "ns", "api"), object("v1", "ServiceAccount", "ns", "idle"), binding}))
}
