package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs may name this provider, as for kubectl.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/ui"
	conn "github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/project"
	"github.com/deployer/deployer/pkg/resources"
)

// connection holds the flags that choose a cluster, and the client that connect builds from them.
type connection struct {
	kubeconfig, inline string
	overrides          clientcmd.ConfigOverrides
	either             chartOrCluster
	qps                float32
	burst              int
	noWarnings         bool

	config    *rest.Config
	client    *cluster.Client
	namespace string
	// contextName is the kubeconfig context in use, if any.
	contextName string
	// projectContext is the context that a project names. It wins over all others.
	projectContext string
}

func (s *session) addConnectionFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.Description = "Namespace of the app, and of objects that name none ($KAPP_NAMESPACE)"
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.Timeout.Description = "Give up on a request that gets no answer for this long, and on its retries after twice that; 0 means 75s"
	s.either.addFlags(flags, &names)
	clientcmd.BindOverrideFlags(&s.overrides, flags, names)
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "Path to the kubeconfig `file` ($KAPP_KUBECONFIG, $KUBECONFIG)")
	flags.StringVar(&s.overrides.CurrentContext, "kubeconfig-context", "", "Same as --context ($KAPP_KUBECONFIG_CONTEXT)")
	flags.StringVar(&s.inline, "kubeconfig-yaml", "", "Content of a kubeconfig; overrides the file and the context ($KAPP_KUBECONFIG_YAML)")
	flags.Float32Var(&s.qps, "kube-api-qps", 0, "Limit the requests a second (default: no limit)")
	flags.IntVar(&s.burst, "kube-api-burst", 1000, "Requests allowed in a burst under --kube-api-qps")
	negatedBool(flags, &s.noWarnings, "warnings", "Show the API server's warnings")

	complete(root, "namespace", s.completeFromCluster(s.namespaceNames))
	for _, name := range []string{"context", "kubeconfig-context"} {
		listValues(flags.Lookup(name), &s.project.contexts)
		complete(root, name, s.completeFromProject(func(names project.Names) []string { return names.Contexts }, s.completeContexts))
	}
}

// connect builds the client. It sends a request only to list the nodes for kapp's "Target cluster" line.
func (s *session) connect(ctx context.Context) error {
	if s.client != nil {
		return nil
	}
	if err := s.loadConfig(); err != nil {
		return err
	}
	if s.announceTarget && s.ui.Decorated() {
		s.ui.Line(fmt.Sprintf("Target cluster '%s'%s", s.config.Host, s.nodeSummary(ctx)))
	}
	return nil
}

func (s *session) loadConfig() error {
	if s.usesProject() {
		return errNotThroughProject
	}
	loader, err := s.kubeconfigLoader()
	if err != nil {
		return err
	}
	if s.config, err = loader.ClientConfig(); err != nil {
		return kubeconfigError(err)
	}
	if s.namespace, _, err = loader.Namespace(); err != nil {
		return kubeconfigError(err)
	}
	if raw, err := loader.RawConfig(); err == nil {
		s.contextName = cmp.Or(s.contextName, raw.CurrentContext)
	}
	// With in-cluster credentials clientcmd ignores --as, and the pod's own rights would be used.
	if as := s.overrides.AuthInfo; as.Impersonate != "" {
		s.config.Impersonate.UserName, s.config.Impersonate.UID, s.config.Impersonate.Groups = as.Impersonate, as.ImpersonateUID, as.ImpersonateGroups
	}
	if err := s.checkHelmVariables(); err != nil {
		return err
	}
	s.config.QPS, s.config.Burst = s.qps, s.burst
	s.config.UserAgent = "deployer/" + buildVersion()
	s.config.WarningHandler = serverWarnings{s.ui}
	if s.noWarnings {
		s.config.WarningHandler = rest.NoWarnings{}
	}
	if s.debug {
		s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tracer{next, s.ui} })
	}
	s.client, err = cluster.New(s.config)
	return err
}

func (s *session) kubeconfigLoader() (clientcmd.ClientConfig, error) {
	c := &s.connection
	overrides := s.clusterOverrides()
	overrides.Context.Namespace = cmp.Or(overrides.Context.Namespace, os.Getenv("KAPP_NAMESPACE"))
	if inline := cmp.Or(c.inline, os.Getenv("KAPP_KUBECONFIG_YAML")); inline != "" {
		address := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
		config, err := clientcmd.Load([]byte(strings.ReplaceAll(inline, "${KAPP_KUBERNETES_SERVICE_HOST_PORT}", address)))
		if err != nil {
			return nil, fmt.Errorf("reading --kubeconfig-yaml: %w", err)
		}
		overrides.CurrentContext, c.contextName = c.projectContext, c.projectContext
		return clientcmd.NewDefaultClientConfig(*config, &overrides), nil
	}
	overrides.CurrentContext = cmp.Or(c.projectContext, overrides.CurrentContext, os.Getenv("KAPP_KUBECONFIG_CONTEXT"))
	c.contextName = overrides.CurrentContext
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = cmp.Or(c.kubeconfig, os.Getenv("KAPP_KUBECONFIG"))
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides), nil
}

// target names the cluster of a connection that has been made.
func (c *connection) target() ui.Target {
	return ui.Target{Context: c.contextName, Server: c.client.Address()}
}

func kubeconfigError(err error) error {
	const next = "Pass --kubeconfig FILE or set KUBECONFIG; 'kubectl config get-contexts' lists the contexts."
	var path *fs.PathError
	switch {
	case clientcmd.IsEmptyConfig(err):
		return errors.New("Found no kubeconfig that names a cluster.\n" + next)
	case errors.As(err, &path) && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("The kubeconfig %s does not exist.\n%s", path.Path, next)
	}
	return fmt.Errorf("Cannot use the kubeconfig: %w\n%s", err, next)
}

// nodeSummary returns text such as " (nodes: node-0, 2+)", or "" for a user who may not list nodes.
func (s *session) nodeSummary(ctx context.Context) string {
	nodes, err := s.client.List(ctx, cluster.Query{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Node"}, MetadataOnly: true})
	if err != nil || len(nodes.Items) == 0 {
		return ""
	}
	oldest := slices.MinFunc(nodes.Items, func(a, b *resources.Object) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	if others := len(nodes.Items) - 1; others > 0 {
		return fmt.Sprintf(" (nodes: %s, %d+)", oldest.GetName(), others)
	}
	return fmt.Sprintf(" (nodes: %s)", oldest.GetName())
}

type serverWarnings struct{ ui *ui.UI }

func (w serverWarnings) HandleWarningHeader(code int, _, text string) {
	if code == 299 && text != "" {
		w.ui.Warn(text)
	}
}

// tracer prints each request, without the headers and bodies that hold secrets.
type tracer struct {
	next http.RoundTripper
	ui   *ui.UI
}

func (t tracer) RoundTrip(request *http.Request) (*http.Response, error) {
	started := time.Now()
	response, err := t.next.RoundTrip(request)
	outcome := fmt.Sprint(err)
	if err == nil {
		outcome = response.Status
	}
	t.ui.Trace(fmt.Sprintf("%s %s: %s (%s)", request.Method, request.URL.RequestURI(), outcome, time.Since(started).Round(time.Millisecond)))
	return response, err
}

// conn is the client as the public packages take it.
func (c *connection) conn() *conn.Connection { return (*conn.Connection)(c.client) }

// rawKubeconfig returns the kubeconfig as it is written, for its contexts.
func (s *session) rawKubeconfig() (api.Config, error) {
	loader, err := s.kubeconfigLoader()
	if err != nil {
		return api.Config{}, err
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return raw, kubeconfigError(err)
	}
	return raw, nil
}
