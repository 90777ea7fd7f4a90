package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// release is an app of 200 relabelled objects, a CRD with 600 reworded fields, and one new image.
func release(version string) Manifest {
	var properties []string
	for i := range 600 {
		properties = append(properties, fmt.Sprintf("f%d: {type: string, description: field %[1]d of %s}", i, version))
	}
	all := CRD("Widget").With("spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%s}}}}]}",
		strings.Join(properties, ", "))
	for i := range 200 {
		all += ConfigMap(fmt.Sprint("a-", i))
	}
	all += Secret("one", "password", "hunter2-"+version) + Secret("two", "password", "hunter2-"+version) + Deployment("web", "example.com/web:"+version)
	return all.Label("release", version)
}

func TestALargeUpgradeReadsShort(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(release("v1") + ConfigMap("old"))
	file := e.File("v2.yml", release("v2"))

	page := e.Run("diff", "-a", e.App, "-f", file, "-o", "markdown").Stdout
	deploy := e.Run("deploy", "-a", e.App, "-f", file, "-y")
	for _, plan := range []string{page, deploy.Stdout} {
		lines := strings.Split(plan, "\n")
		assert.Regexp(t, `→ \S+ \(https://\S+\), namespace `+e.NS, lines[0])
		assert.Regexp(t, `(?s)Deletes.*configmap/old.*Restarts pods.*example.com/web:v1 → example.com/web:v2`, strings.Join(lines[:min(len(lines), 30)], "\n"))
		assert.Regexp(t, `204 objects: .*\n.*labels.release: v1 → v2`, plan)
		assert.Regexp(t, `2 objects: secret/one, secret/two\n.*data.password: \(value not shown\)`, plan)
		assert.Contains(t, plan, "600 descriptions reworded")
		assert.NotRegexp(t, "hunter2|aHVudGVyMi|@@|<details", plan)
	}
	assert.Less(t, strings.Count(deploy.Output(), "\n"), 300)
}

func TestLineDiffsAreShownOnRequest(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a", "key", "old"))
	args := []string{"diff", "-a", e.App, "-f", e.File("a.yml", ConfigMap("a", "key", "new"))}
	for flags, want := range map[string]bool{
		"": false, "-o markdown": false, "-c": true, "-c -o markdown": true, "--diff-context 5": true, "--tty=false": true, "-o json": true,
	} {
		assert.Equal(t, want, strings.Contains(e.Run(append(args, strings.Fields(flags)...)...).Stdout, "+   key: new"), flags)
	}
}
