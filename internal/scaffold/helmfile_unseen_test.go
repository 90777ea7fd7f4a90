package scaffold

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/lists"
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
	assert.Equal(t, []string{
		"counted: values.0.min depends on a call of readFile in a way that a project file cannot say; a *.gotmpl values file can",
		"counted: its values differ from helmfile's in the environment default, at min",
		"mixed: the helmfile has several defaults for the environment variable TAG, and the project only the one in vars/",
	}, draft.Blocked)
	assert.NotContains(t, read(t, "deployer.yaml"), "min:")
	assert.Contains(t, strings.Join(draft.Marks, "\n"), "the helmfile has a call of readFile, and the project file does not")
	assert.Contains(t, read(t, "deployer.yaml"), "skipSchemaValidation: true")
}

func TestWhatTheNextRunMayDecideOtherwiseIsBlocked(t *testing.T) {
	for name, value := range map[string]string{"STAGE": "dev", "EXTRA": "x", "SECONDS": "4711", "MAKE": "true"} {
		t.Setenv(name, value)
	}
	const fine = "\n\t- {name: fine, chart: ./chart, values: [{stage: {{ env \"STAGE\" }}, big: {{ eq .Values.size \"big\" }} }]}"
	const head = "values: [{size: small}, mode.yaml.gotmpl]\n---\n"
	for helmfile, want := range map[string][]string{
		`{{ readFile "more.yaml" }}
repositories:
	- {name: mine, url: "http://127.0.0.1:1", password: {{ exec "echo" (list "true") }} }
releases:
	- chart: ./chart
		installed: {{ exec "echo" (list "true") }}
		name: ran
	- {name: compared, chart: ./chart, values: [{a: {{ eq (env "STAGE") "prod" }} }]}
	- {name: set, chart: ./chart, values: [{a: {{ if env "EXTRA" }}1{{ else }}2{{ end }} }]}
	- {name: passed, chart: ./chart, values: [{a: {{ eq .Values.mode "prod" }} }]}
	- {name: timed, chart: ./chart, timeout: {{ env "SECONDS" }} }
	- {name: made, chart: ./chart, createNamespace: {{ env "MAKE" }} }
	- {name: needy, chart: ./chart, needs: [ran {{ if env "UNSET" }}, fine{{ end }}]}`: {
			"ran: installed depends on a call of exec", "compared: values.0.a depends on the environment variable STAGE",
			"set: values.0.a depends on the environment variable EXTRA", "passed: values.0.a depends on the variable mode",
			"timed: timeout depends on the environment variable SECONDS", "made: createNamespace depends on the environment variable MAKE",
			"needy: needs depends on the environment variable UNSET",
		},
		`{{ $on := exec "echo" (list "true") }}` + "\nreleases:":    {"fine: the release depends on a call of exec"},
		`helmDefaults: {atomic: {{ env "MAKE" }} }` + "\nreleases:": {"fine: atomic depends on the environment variable MAKE"},
	} {
		draft, _ := converted(t, map[string]string{"helmfile.yaml.gotmpl": head + helmfile + fine, "more.yaml": "templates: {}\n", "mode.yaml.gotmpl": `mode: {{ env "EXTRA" }}`})
		assert.Equal(t, want, lists.Map(draft.Blocked, func(text string) string { return strings.Split(text, " in a way")[0] }))
		requireNowhere(t, draft, "4711")
	}
}

func TestAnUnknownKeyIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, create("helmfile.yaml", []byte("releases:\n- name: a\n  chrat: b/c\n  wait: hunter2\n"), 0o644))
	_, err := FromHelmfile(t.Context(), "helmfile.yaml", nil, Settings{Path: "deployer.yaml"}, nil)
	require.ErrorContains(t, err, "line 3: field chrat not found; line 4: cannot unmarshal !!str")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAnIncludedTextIsPartOfTheHelmfile(t *testing.T) {
	draft, _ := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
values: [{wait: 60}]
---
{{ readFile "defaults.yaml" }}
releases: [{name: web, chart: ./chart, timeout: {{ add .Values.wait 7 }} }]`,
		"defaults.yaml": "helmDefaults: {historyMax: 4}",
	})
	assert.Empty(t, draft.Blocked)
	assert.Contains(t, read(t, "deployer.yaml"), "waitTimeout: 67s\n    historyMax: 4")
}
