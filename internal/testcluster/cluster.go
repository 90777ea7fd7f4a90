// Package testcluster connects tests and the benchmark to a real cluster, such
// as the one that hack/cluster starts. It never reads the default kubeconfig.
package testcluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// The environment variables that name the cluster.
const (
	KubeconfigVar = "DEPLOYER_TEST_KUBECONFIG"
	AuditLogVar   = "DEPLOYER_TEST_AUDIT_LOG"
)

// Cluster is one user's way into a cluster.
type Cluster struct {
	// Config has no client-side throttle.
	Config *rest.Config
	// Kubeconfig is the path of a file that says the same as Config.
	Kubeconfig string
	// AuditLog is the path of the API server's audit log, or empty.
	AuditLog string

	raw   *api.Config
	admin *rest.Config // as opened: direct, and impersonating nobody
	user  string       // whom requests impersonate
}

// Get returns the cluster that the environment names, or skips the test.
func Get(t testing.TB) *Cluster {
	t.Helper()
	kubeconfig := os.Getenv(KubeconfigVar)
	if kubeconfig == "" {
		t.Skipf("needs a cluster: run `make test`, or set %s", KubeconfigVar)
	}
	c, err := Open(kubeconfig, os.Getenv(AuditLogVar))
	require.NoError(t, err)
	return c
}

// Open returns the cluster of a kubeconfig's current context.
func Open(kubeconfig, auditLog string) (*Cluster, error) {
	raw, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err == nil {
		err = api.MinifyConfig(raw)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", kubeconfig, err)
	}
	config, err := restConfig(raw)
	if err != nil {
		return nil, err
	}
	return &Cluster{Config: config, Kubeconfig: kubeconfig, AuditLog: auditLog, raw: raw, admin: config}, nil
}

// User is someone to impersonate.
type User struct {
	Name   string
	Groups []string
	// Namespace is the default namespace in the user's kubeconfig.
	Namespace string
}

// Admin returns a user who may do anything. A name of its own sets a test's
// requests apart in the audit log.
func Admin(name, namespace string) User {
	return User{Name: name, Groups: []string{"system:masters"}, Namespace: namespace}
}

// As returns the cluster as another user. Its kubeconfig is written into dir.
func (c *Cluster) As(dir string, user User) (*Cluster, error) {
	raw := c.raw.DeepCopy()
	current := raw.Contexts[raw.CurrentContext]
	current.Namespace = user.Namespace
	auth := raw.AuthInfos[current.AuthInfo]
	if auth == nil {
		return nil, errors.New("the kubeconfig's context names no user")
	}
	auth.Impersonate, auth.ImpersonateGroups = user.Name, user.Groups
	return c.derive(dir, raw, user.Name)
}

func (c *Cluster) derive(dir string, raw *api.Config, user string) (*Cluster, error) {
	config, err := restConfig(raw)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "kubeconfig-"+rand.Text())
	derived := &Cluster{Config: config, Kubeconfig: file, AuditLog: c.AuditLog, raw: raw, admin: c.admin, user: user}
	return derived, clientcmd.WriteToFile(*raw, file)
}

func restConfig(raw *api.Config) (*rest.Config, error) {
	config, err := clientcmd.NewDefaultClientConfig(*raw, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}
