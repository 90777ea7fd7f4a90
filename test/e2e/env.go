package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/deployer/deployer/internal/testcluster"
)

// SSA tells whether this run of the suite asks every command for server-side apply. Otherwise it asks for last-applied mode.
var SSA = os.Getenv("SSA") == "1"

// patience bounds every wait. It is long because only failing tests use it up.
const patience = 2 * time.Minute

// Env is one test's share of the cluster. Its methods fail the test on any
// error. Those that return an Env leave the receiver as it is, so they chain:
//
//	e.AsKapp().WithStdin("y\n").Run("delete", "-a", e.App)
type Env struct {
	// ID is random, and part of each name below.
	ID string
	// NS is the test's namespace, and the default of the commands it runs.
	NS string
	// App is the app that Deploy, Diff and Delete work on.
	App string
	// Group is an API group for the test's CRDs.
	Group string
	// Dir is the working directory of commands.
	Dir string
	// Cluster is how commands reach the cluster: as a user of their own.
	Cluster *testcluster.Cluster

	t       *testing.T
	admin   *testcluster.Cluster // for the test's own requests, which are not recorded
	program string
	ssa     *bool // nil leaves the mode to the command
	stdin   string
	environ []string
}

// New makes the test parallel and gives it a namespace. Call it once per test or subtest.
func New(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return NewAlone(t)
}

// NewAlone is New for a test that would disturb the others, and so never runs beside one.
func NewAlone(t *testing.T) *Env {
	t.Helper()
	admin := testcluster.Get(t)
	namespace := admin.Namespace(t)
	id := strings.TrimPrefix(namespace, testcluster.NamespacePrefix)
	e := &Env{
		ID: id, NS: namespace, App: "app-" + id, Group: "g" + id + ".example.com", Dir: t.TempDir(),
		t: t, admin: admin, program: filepath.Join(binDir, "deployer"), ssa: &SSA,
	}
	t.Cleanup(e.deleteClusterScoped)
	return e.as(testcluster.Admin("user-"+id, namespace))
}

// NewPlain is New for a test of the default settings, or one that chooses its modes itself. It is skipped with SSA=1.
func NewPlain(t *testing.T) *Env {
	t.Helper()
	return NewClientSide(t).Plain()
}

// NewClientSide is New for a test about last-applied or rebase mode. It is skipped with SSA=1.
func NewClientSide(t *testing.T) *Env {
	t.Helper()
	if SSA {
		t.Skip("runs without SSA=1")
	}
	return New(t)
}

// NewSSA is New for a test about server-side apply. It runs only with SSA=1.
func NewSSA(t *testing.T) *Env {
	t.Helper()
	if !SSA {
		t.Skip("runs with SSA=1")
	}
	return New(t)
}

func (e *Env) with(change func(*Env)) *Env {
	derived := *e
	change(&derived)
	return &derived
}

// Plain asks for no mode.
func (e *Env) Plain() *Env { return e.with(func(e *Env) { e.ssa = nil }) }

// AsKapp runs the binary under the name kapp.
func (e *Env) AsKapp() *Env {
	return e.with(func(e *Env) { e.program = filepath.Join(binDir, "kapp") })
}

// WithApp works on another app.
func (e *Env) WithApp(name string) *Env { return e.with(func(e *Env) { e.App = e.Expand(name) }) }

// WithStdin feeds text to commands.
func (e *Env) WithStdin(text Manifest) *Env {
	return e.with(func(e *Env) { e.stdin = e.Expand(string(text)) })
}

// WithEnv gives commands more variables, each as NAME=VALUE.
func (e *Env) WithEnv(variables ...string) *Env {
	return e.with(func(e *Env) { e.environ = slices.Concat(e.environ, variables) })
}

func (e *Env) as(user testcluster.User) *Env {
	e.t.Helper()
	cluster, err := e.admin.As(e.t.TempDir(), user)
	require.NoError(e.t, err)
	return e.with(func(e *Env) { e.Cluster = cluster })
}

// Expand replaces the placeholders $NS, $APP, $GROUP and $ID.
func (e *Env) Expand(text string) string {
	return strings.NewReplacer("$NS", e.NS, "$APP", e.App, "$GROUP", e.Group, "$ID", e.ID).Replace(text)
}

// File writes a file below Dir, with its folders, and returns its full path.
func (e *Env) File(name string, content Manifest) string {
	e.t.Helper()
	path := filepath.Join(e.Dir, name)
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(e.t, os.WriteFile(path, []byte(e.Expand(string(content))), 0o600))
	return path
}

// Eventually waits until done returns true.
func (e *Env) Eventually(what string, done func() bool) {
	e.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 250*time.Millisecond) {
		require.True(e.t, time.Now().Before(deadline), "timed out waiting for %s", what)
		time.Sleep(pause)
	}
}

// Record returns the requests that this Env's commands made during action. It
// skips the test if the cluster has no audit log.
func (e *Env) Record(action func()) testcluster.Requests {
	e.t.Helper()
	if e.Cluster.AuditLog == "" {
		e.t.Skipf("needs the audit log: set %s", testcluster.AuditLogVar)
	}
	requests, err := e.Cluster.Record(e.t.Context(), action)
	require.NoError(e.t, err)
	return requests
}

var clusterScoped = []schema.GroupVersionResource{
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingadmissionpolicybindings"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingadmissionpolicies"},
	{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterrolebindings"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"},
	{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"},
	{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"},
	{Version: "v1", Resource: "persistentvolumes"},
	{Version: "v1", Resource: "namespaces"},
}

func (e *Env) deleteClusterScoped() {
	ctx := context.Background() // the test's own is cancelled by now
	client, err := metadata.NewForConfig(e.admin.Config)
	require.NoError(e.t, err)
	for _, resource := range clusterScoped {
		list, err := client.Resource(resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue // the server is too old for this kind
		}
		require.NoError(e.t, err)
		for _, item := range list.Items {
			if !strings.Contains(item.Name, e.ID) {
				continue
			}
			if err := client.Resource(resource).Delete(ctx, item.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				assert.NoError(e.t, err)
			}
		}
	}
}
