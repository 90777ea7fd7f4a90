package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheDiffOfARefusedPlanExitsWith3(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "member")
	for name, target := range map[string][]string{"app": {"--context", "main", "-n", e.NS, "-a", e.App, "-f", "app.yaml"}, "member": {"-e", "test"}} {
		e.File(name+".yaml", ConfigMap(name+"-kept")+ConfigMap(name+"-guarded").Annotate("deployer/protect", "true"))
		e.Run(append([]string{"deploy", "-y"}, target...)...)
		e.File(name+".yaml", ConfigMap(name+"-kept"))
		diff := func(e *Env, flags ...string) Result {
			return e.Try(append(append([]string{"diff"}, target...), flags...)...)
		}

		for _, format := range []string{"text", "json", "markdown", "mermaid"} {
			result := diff(e, "-o", format)
			assert.Equal(t, 3, result.Code, "%s as %s", name, format)
			assert.Contains(t, result.Stdout, "delete")
			assert.Contains(t, result.Stderr, "deployer/protect")
		}
		assert.Equal(t, 2, diff(e, "--exit-code").Code, name)
		assert.Zero(t, diff(e.AsKapp()).Code, name)
		assert.Equal(t, 3, diff(e, "--out", name+".plan").Code, name)
		assert.Contains(t, e.Fail(append([]string{"deploy", "--plan", name + ".plan", "-y"}, target[:2]...)...).Stderr, "deployer/protect")
	}
}
