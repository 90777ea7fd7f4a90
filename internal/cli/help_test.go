package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelpIsShort(t *testing.T) {
	for _, line := range []string{"deploy --help", "help deploy", "diff -h", "rollback --help", "delete --help", "app-group deploy --help"} {
		code, stdout, _ := runLine(t, "deployer "+line)
		assert.Zero(t, code, line)
		assert.LessOrEqual(t, strings.Count(stdout, "\n"), 70, line)
		assert.Regexp(t, `(?s)Examples:.*App and cluster:.*--namespace.*--help-all`, stdout, line)
	}
}

func TestHelpAllListsEveryFlag(t *testing.T) {
	deploy, _, err := Commands().Find([]string{"deploy"})
	require.NoError(t, err)
	for _, line := range []string{"deployer deploy --help-all", "deployer --help-all deploy", "kapp deploy --help"} {
		code, stdout, _ := runLine(t, line)
		assert.Zero(t, code, line)
		for _, flags := range []*pflag.FlagSet{deploy.LocalFlags(), deploy.InheritedFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) { assert.Contains(t, stdout, "--"+flag.Name+" ", line) })
		}
	}
}
