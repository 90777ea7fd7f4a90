package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInstancesNeverTouchEachOther(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.File("web.yaml", ConfigMap("web1"))
	e.File("deployer.yaml", `apiVersion: deployer/v1
kind: Project
name: p-$ID
vars: {namespace: $NS}
environments: {test: {instance: "${branch}", clusters: [{context: main}]}}
apps: [{name: web, namespace: "${namespace}", createNamespace: true, files: [web.yaml]}]`)
	in := func(branch string, command ...string) []string {
		return append(command, "-e", "test", "--var", "branch="+branch, "--var", "namespace="+branch+"-$ID")
	}
	require.Contains(t, e.Fail(deployProject...).Stderr, "choose one with --var")
	e.Run(in("a", "deploy", "-y")...)
	e.Run(in("b", "diff", "--out", "plan.json")...)
	e.Run("deploy", "--plan", "plan.json", "-y")
	e.Run(deployProjectWith("--var", "branch=c")...)
	require.JSONEq(t, e.Expand(`{"instances": [{"instance": "a", "context": "main", "apps": ["a-$ID/web"]},
		{"instance": "b", "context": "main", "apps": ["b-$ID/web"]}, {"instance": "c", "context": "main", "apps": ["$NS/web"]}]}`),
		e.Run("list", "-e", "test", "-o", "json").Stdout)

	// The newest run of the environment is c's.
	e.File("web.yaml", ConfigMap("web1", "key", "new"))
	e.Run(in("a", "deploy", "-y")...)
	e.Run(deployProjectWith("--var", "branch=c")...)
	e.Run(in("a", "rollback", "-y")...)
	require.Equal(t, []string{"", "new"}, []string{e.Field("a-$ID/configmap/web1", ".data.key"), e.Field("configmap/web1", ".data.key")})

	for _, command := range []string{"deploy", "delete"} {
		require.Contains(t, e.Fail(command, "-e", "test", "--var", "branch=d", "-y").Stderr, "belongs to the instance c of the environment test")
	}
	e.Run("delete", "-e", "test", "--var", "branch=c", "-y")
	require.Nil(t, e.Get("namespace/$NS").GetDeletionTimestamp(), "the instance did not create it")

	e.Create("someone", ConfigMap("theirs").In("b-$ID"))
	require.Contains(t, e.Run(in("b", "delete", "-y")...).Output(), "stays: it still holds ConfigMap theirs")
	require.True(t, e.Exists("a-$ID/configmap/web1") && e.Exists("b-$ID/configmap/theirs"))

	// The second delete of b has no app left.
	e.Remove("b-$ID/configmap/theirs")
	for _, branch := range []string{"a", "b"} {
		e.Run(in(branch, "delete", "-y", "--wait=false")...)
		namespace := e.Find("namespace/" + branch + "-$ID")
		require.True(t, namespace == nil || namespace.GetDeletionTimestamp() != nil)
	}
}
