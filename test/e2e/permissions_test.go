package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const withoutWatch = "get list create update patch delete"

func TestUserConfinedToANamespace(t *testing.T) {
	t.Parallel()
	for name, verbs := range map[string]string{"with watch": withoutWatch + " watch", "without watch": withoutWatch} {
		t.Run(name, func(t *testing.T) {
			e := New(t).Restricted(Rule{Verbs: verbs, Resources: "configmaps secrets services deployments"})
			first, second := Deployment("web", "web:1")+Service("web"), Deployment("web", "web:2")+ConfigMap("a")
			require.NotContains(t, e.Deploy(first).Stderr, "Warning")
			require.Equal(t, "1", e.Field("deployment/web", ".status.availableReplicas"))
			e.NoDiff(first)
			e.Diff(second, "--out", "app.plan")
			e.Run(applySavedPlan...)
			require.False(t, e.Exists("service/web"))
			e.Run("rollback", "-a", e.App, "-y")
			e.Run("restart", "-a", e.App, "-y")
			e.Run("status", "-a", e.App)
			e.NoDiff(first)
			e.Delete()
			require.Empty(t, census(e))
			require.Empty(t, append(e.Names("configmap"), e.Names("secret")...))
		})
	}
}

func TestUserWithoutSecrets(t *testing.T) {
	admin := New(t)
	e := admin.Restricted(Rule{Verbs: withoutWatch, Resources: "configmaps"})
	require.Equal(t, 1, strings.Count(e.Deploy(ConfigMap("a", "v", "1")+ConfigMap("b")).Stderr, "you may not write Secrets"))
	require.Empty(t, e.Record(func() { e.Deploy(ConfigMap("a", "v", "1") + ConfigMap("b")) }).Writes())
	require.Contains(t, e.Fail("rollback", "-a", e.App, "-y").Stderr, "secrets")

	// A rollback undoes the deploy that left no revision, and no more.
	admin.Deploy(ConfigMap("a", "v", "2"))
	admin.Deploy(ConfigMap("a", "v", "3"))
	e.Deploy(ConfigMap("a", "v", "4"))
	require.Contains(t, admin.Run("diff", "-a", e.App).Stderr, "could not store a revision")
	admin.Run("rollback", "-a", e.App, "-y")
	require.Equal(t, "3", e.Field("configmap/a", ".data.v"))

	require.Contains(t, e.Delete().Stderr, "revisions of the app stay behind")
	require.Empty(t, e.Names("configmap"))
}

func TestDeniedPruneIsTriedAgain(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a") + Service("a"))
	limited := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"}, Rule{Verbs: "get list", Resources: "services"})
	require.Contains(t, limited.DeployFails(ConfigMap("a")).Stderr, "service/a")
	require.True(t, e.Exists("service/a"))
	e.Deploy(ConfigMap("a"))
	require.False(t, e.Exists("service/a"))
}

func TestUserWithoutSecretsLeavesNoWrongHistory(t *testing.T) {
	e := New(t)
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps"})
	e.Deploy(ConfigMap("a", "v", "1"))
	require.Contains(t, user.Fail("rename", "-a", e.App, "--new-name", "other", "-y").Stderr, "revisions would be left behind")

	user.Deploy(ConfigMap("a", "v", "2"))
	e.Deploy(ConfigMap("b"), "--patch")
	require.Zero(t, e.Try("diff", "-a", e.App, "--exit-code").Code)
}
