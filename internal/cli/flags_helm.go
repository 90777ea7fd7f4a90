package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/manifest/names"
)

// What somebody types out of Helm's habit either means the same here, or fails before the cluster is reached.

// helmNames has our name for each of Helm's flags for the cluster.
var helmNames = map[string]string{
	"kube-context": "context", "kube-apiserver": "server", "kube-token": "token", "kube-as-user": "as", "kube-as-group": "as-group",
	"kube-ca-file": "certificate-authority", "kube-tls-server-name": "tls-server-name",
}

func fromHelmName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(cmp.Or(helmNames[name], name))
}

// helmHints has the nearest flag for each of Helm's that would not do quite the same.
var helmHints = map[string]string{
	"atomic": "rollback-on-failure", "burst-limit": "kube-api-burst", "description": "message", "dry-run": "diff-run",
	"force": "replace-immutable", "force-conflicts": "ssa-force", "force-replace": "replace-immutable", "qps": "kube-api-qps",
	"server-side": "ssa", "take-ownership": "adopt", "timeout": "wait-timeout", "g": "app", "generate-name": "app",
}

func withHelmHint(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if flag := cmd.Flag(helmHints[unknown.GetSpecifiedName()]); flag != nil {
			return fmt.Errorf("%w\nThe nearest flag is --%s.", err, flag.Name)
		}
	}
	return err
}

// refuseHelmShorthands refuses -s and -a with the values that they have in helm template.
func (s *session) refuseHelmShorthands() error {
	if !s.flags.Changed("chart") {
		return nil
	}
	// An address without a scheme has a port if it has a path.
	server := s.overrides.ClusterInfo.Server
	if !strings.Contains(server, ":") && (strings.ContainsAny(server, `/\*`) || slices.Contains([]string{".yaml", ".yml"}, path.Ext(server))) {
		return fmt.Errorf("-s is --server here, not Helm's --show-only, and %s is no API server; leave it out", server)
	}
	for _, name := range s.project.apps {
		if strings.Contains(name, "/") && !strings.HasPrefix(s.app.name, names.LabelledApp) {
			return fmt.Errorf("-a is --app here, not Helm's --api-versions, and %s is no app's name", name)
		}
	}
	return nil
}

// checkHelmVariables refuses a connection other than the one that Helm would make in this shell, unless a flag or a project asks for it.
func (s *session) checkHelmVariables() error {
	if !s.likeHelm || s.projectContext != "" {
		return nil
	}
	for _, v := range []struct{ variable, flag, inUse string }{
		{"HELM_KUBECONTEXT", "context", s.contextName},
		{"HELM_KUBEAPISERVER", "server", s.config.Host},
		{"HELM_NAMESPACE", "namespace", s.namespace},
		{"HELM_KUBETOKEN", "token", s.config.BearerToken},
		{"HELM_KUBEASUSER", "as", s.config.Impersonate.UserName},
	} {
		if value := os.Getenv(v.variable); value != "" && value != v.inUse && !s.flags.Changed(v.flag) && !s.flags.Changed("kubeconfig-"+v.flag) {
			return fmt.Errorf(`%s is set, and only Helm reads it: pass --%s "$%[1]s", or unset it`, v.variable, v.flag)
		}
	}
	return nil
}
