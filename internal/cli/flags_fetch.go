package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/deployer/deployer/pkg/project"
	"github.com/deployer/deployer/pkg/source/chart"
)

func addFetchFlags(flags *pflag.FlagSet, o *chart.FetchOptions) {
	flags.BoolVar(&o.Devel, "devel", false, "Without --version, take the newest even if it is a pre-release")
	flags.BoolVar(&o.PlainHTTP, "plain-http", false, "Reach the chart's registry without TLS")
	flags.StringVar(&o.CAFile, "ca-file", "", "Trust the authorities in this `file` for the chart's download")
	flags.StringVar(&o.CertFile, "cert-file", "", "Show the chart's host the client certificate in this `file`")
	flags.StringVar(&o.KeyFile, "key-file", "", "The `file` with the key of --cert-file")
	flags.BoolVar(&o.PassCredentials, "pass-credentials", false, "Send the repository's login to the other hosts that its index names")
	flags.BoolVar(&o.Verify, "verify", false, "Refuse a chart that no key in the keyring has signed")
	flags.StringVar(&o.Keyring, "keyring", "", "The `file` with the public keys for --verify (default: GnuPG's)")
}

// chartOrCluster holds the flags that Helm has for a chart's host, and kubectl for the cluster. With --chart they are
// Helm's, and never reach the cluster.
type chartOrCluster struct {
	username, password string
	insecure           bool
}

// addFlags takes the three names from kubectl's flags, which get the prefix that Helm gives its flags for the cluster.
func (f *chartOrCluster) addFlags(flags *pflag.FlagSet, kubectl *clientcmd.ConfigOverrideFlags) {
	const target = "the chart's host with --chart, and else the API server"
	flags.StringVar(&f.username, "username", "", "Username for "+target)
	flags.StringVar(&f.password, "password", "", "Password for "+target)
	flags.BoolVar(&f.insecure, "insecure-skip-tls-verify", false, "Accept any certificate from "+target)
	for _, flag := range []*clientcmd.FlagInfo{
		&kubectl.AuthOverrideFlags.Username, &kubectl.AuthOverrideFlags.Password, &kubectl.ClusterOverrideFlags.InsecureSkipTLSVerify,
	} {
		flag.LongName = "kube-" + flag.LongName
	}
}

// clusterOverrides returns what the flags say about the cluster.
func (s *session) clusterOverrides() clientcmd.ConfigOverrides {
	overrides := s.overrides
	user, cluster := &overrides.AuthInfo, &overrides.ClusterInfo
	if s.flags == nil || !s.flags.Changed("chart") {
		user.Username, user.Password = cmp.Or(user.Username, s.either.username), cmp.Or(user.Password, s.either.password)
		cluster.InsecureSkipTLSVerify = cluster.InsecureSkipTLSVerify || s.either.insecure
	}
	return overrides
}

// checkChartOrCluster refuses the three flags for a project with charts, where they could mean either.
func (s *session) checkChartOrCluster() error {
	for _, name := range []string{"username", "password", "insecure-skip-tls-verify"} {
		if !s.flags.Changed(name) || s.flags.Lookup("chart") == nil {
			continue
		}
		// Loading the project reports what is wrong with its file.
		if names, _ := project.ReadNames(s.project.file(), s.project.environment); len(names.Charts) > 0 {
			return fmt.Errorf("--%s cannot be used with a project that has charts: pass --kube-%[1]s for the cluster; "+
				"for a chart's host, what 'helm repo add' or 'helm registry login' stored is used", name)
		}
	}
	return nil
}
