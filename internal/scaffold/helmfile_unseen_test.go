package scaffold

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Today's values equal helmfile's in all of these, so the check finds nothing.
func TestWhatTheCheckCannotSeeIsSaid(t *testing.T) {
	t.Setenv("TAG", "s3t")
	t.Setenv("ZONE", "n0rth")
	draft, _ := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
releases:
	- {name: counted, chart: ./chart, skipSchemaValidation: true, values: [{min: {{ readFile "count" }}, max: 2}]}
	- {name: mixed, chart: ./chart, values: [{a: {{ env "TAG" | default "one" }}, b: {{ env "TAG" | default "other" }} }]}
	- {name: alike, chart: ./chart, values: [{a: {{ env "ZONE" | default "one" | quote }}, b: {{ default "one" (env "ZONE") }} }]}
`,
		"count": "2",
	})
	assert.Equal(t, []string{"mixed: the helmfile has several defaults for the environment variable TAG, and the project only the one in vars/"}, draft.Blocked)
	assert.Contains(t, strings.Join(draft.Marks, "\n"), "the helmfile has a call of readFile, and the project file does not")
	assert.Contains(t, read(t, "deployer.yaml"), "skipSchemaValidation: true")
}
