package syntax_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/project"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source/chart"
)

func TestEveryKindOfFileNamesTheLineAndTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	const noBreak = "replace the no-break space"
	for text, want := range map[string][2]string{
		"a:\n  b: 1\n\tc: 2\n":             {"3", "indent with spaces, not tabs"},
		"```yaml\na: 1\n```\n":             {"1", "remove the Markdown fence"},
		"a: 1\nb:\u00a02\nc: 3\n":          {"2", noBreak},
		"a: 1\nimage:\n  tag:\u00a0v2\n":   {"3", noBreak},
		"image:\n\u00a0\u00a0tag: v2\n":    {"2", noBreak},
		"a:\n- b: 1\n- name:\u00a0other\n": {"3", noBreak},
	} {
		require.NoError(t, os.WriteFile("f.yaml", []byte(text), 0o600))
		require.NoError(t, os.WriteFile("p.yaml", []byte("environments: {e: {varsFiles: [f.yaml]}}"), 0o600))
		_, asManifest := resources.Parse("f.yaml", []byte(text))
		_, asValues := chart.Values{Files: []string{"f.yaml"}}.Merge(t.Context(), false)
		_, asProject := project.Load("f.yaml", project.Options{})
		_, asVariables := project.Load("p.yaml", project.Options{Environment: "e"})
		for _, err := range []error{asManifest, asValues, asProject, asVariables} {
			assert.Regexp(t, `f.yaml(:|: line )`+want[0]+`: .*`+want[1], err, "%q", text)
		}
	}
}

func TestANoBreakSpaceMayStandInAText(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("f.yaml", []byte("a: Note:\u00a0oui\nb: |\n  key:\u00a0x\nc:\n- \"d:\u00a0e\"\n"), 0o600))
	merged, err := chart.Values{Files: []string{"f.yaml"}}.Merge(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, "Note:\u00a0oui", merged.Values["a"])
}
