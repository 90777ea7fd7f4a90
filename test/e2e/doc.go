// Package e2e drives the built deployer binary against a real cluster and judges
// by what the cluster holds. The files without _test are the harness.
//
//	func TestPrune(t *testing.T) {
//		e := New(t)
//		e.Deploy(ConfigMap("a") + ConfigMap("b", "key", "value"))
//		e.Deploy(ConfigMap("b", "key", "value"))
//		assert.False(t, e.Exists("configmap/a"))
//		assert.Equal(t, "value", e.Field("configmap/b", ".data.key"))
//	}
//
// New makes a test parallel. A test that calls it only in subtests calls t.Parallel itself.
//
// `make test` runs the suite twice: in last-applied mode, and with SSA=1, which adds --ssa to
// every command. NewPlain tests the default settings. To run a part of it:
//
//	eval "$(hack/cluster up)"
//	SSA=1 go test ./test/e2e -run TestPrune
//
// DEPLOYER_TEST_BINARY names a binary to test in place of a fresh build.
//
// # References
//
// An object is referred to as "TYPE/NAME", or "NAMESPACE/TYPE/NAME" outside the
// test's namespace. TYPE is a kind or a resource in lower case, with its group
// if it is a custom one: "deployment/web", "widget.$GROUP/a".
//
// # Placeholders
//
// In manifests, files, arguments and references, $NS, $APP, $GROUP and $ID stand
// for the Env's fields. Put one of them into the name of every cluster-scoped
// object and further namespace: that keeps tests apart, and has the object
// deleted when the test ends.
package e2e
