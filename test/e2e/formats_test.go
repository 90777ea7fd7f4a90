package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The files in testdata/format-1 were stored by the first version of deployer.
// Never make them anew: a later version has to open them as they are. Their
// objects are in a Namespace of their own, to which these tests do not write.

func storedInFormat1(name string) Manifest {
	return Manifest(must(os.ReadFile(filepath.Join("testdata", "format-1", name))))
}

func TestStateOfFormat1Opens(t *testing.T) {
	e := NewPlain(t).WithApp("shop")
	for _, name := range []string{"record.json", "revision-1.json", "revision-2.json", "digests.json"} {
		e.Create("deployer", storedInFormat1(name))
	}
	require.Equal(t, []listedRevision{
		{Revision: 1, Time: "2026-12-25T16:00:37Z", User: "ci@runner", Mode: "ssa", Result: "succeeded", Description: "4 create"},
		{Revision: 2, Time: "2026-12-25T16:00:38Z", User: "ci@runner", Mode: "ssa", Result: "succeeded", Description: "1 update"},
	}, listRevisions(e))
	require.Regexp(t, `(?s)- +greeting: hello.*\+ +greeting: goodbye`, e.Run("history", "-a", e.App, "--revision", "2").Stdout)
	require.Regexp(t, `\+ +greeting: hello`, e.Run("rollback", "-a", e.App, "--diff-run", "-c").Stdout)

	// Now only the digests know how far the numbers have got.
	e.Remove("secret/deployer.shop.v2")
	e.Deploy(ConfigMap("a"))
	require.Equal(t, []string{"1 succeeded", "3 succeeded"}, revisionsOf(e))
	require.Equal(t, "1798214436470706778", e.Get("configmap/a").GetLabels()["kapp.k14s.io/app"])
	require.Equal(t, "Apply", e.Field("configmap/a", ".metadata.managedFields[0].operation"))

	// This is what kapp's delete leaves behind.
	e.Remove("configmap/shop")
	e.Remove("configmap/a")
	e.Delete()
	require.Empty(t, e.Names("secret"))
}

func TestPlanOfFormat1StillHolds(t *testing.T) {
	e := NewPlain(t)
	e.File("shop.plan", Manifest(strings.Replace(string(storedInFormat1("shop.plan")), "CLUSTER-UID", e.UID("namespace/kube-system"), 1)))
	shown := e.Run("deploy", "--plan", "shop.plan", "--diff-run", "-c").Stdout
	require.Contains(t, shown, "4 create")
	require.Regexp(t, `\+ +greeting: hello`, shown)
}
