package file

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/deployer/deployer/internal/values"
)

// head takes seven lines, so the first app is on line 8.
const head = `apiVersion: deployer/v1
kind: Project
name: platform
environments:
  staging: {clusters: [{context: a}], vars: {domain: example.com}}
  production: {clusters: [{context: b}]}
apps:
`

// resolve reads a file beside values/web.yaml, and does all the checks of an environment.
func resolve(t *testing.T, text, environment string) ([]Resolved, error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("values", 0o755))
	require.NoError(t, os.WriteFile("values/web.yaml", nil, 0o644))
	require.NoError(t, os.WriteFile("f", []byte(text), 0o644))
	f, err := Read("f")
	if err != nil {
		return nil, err
	}
	_, clusters := f.Resolve(t.Context(), environment)
	for _, cluster := range clusters {
		for _, app := range cluster.Apps {
			f.CheckPaths(app)
		}
	}
	return clusters, f.Err()
}

func TestMistakes(t *testing.T) {
	const web = "- {name: web, chart: repo/web, "
	for name, c := range map[string]struct{ text, want string }{
		"key":                  {head + web + "namspace: x}", `f:8: unknown key "namspace"; did you mean "namespace"?`},
		"required key":         {head + "- {namee: web, chart: repo/web}", `f:8: unknown key "namee"; did you mean "name"?`},
		"missing key":          {head + "- {chart: repo/web}", "f:8: name is missing"},
		"tab":                  {head + "\t- name: a", "f:8: invalid YAML: found character that cannot start any token; indent with spaces, not tabs"},
		"missing apps":         {head, "f:1: apps is missing"},
		"repeated key":         {head + "- name: a\n  chart: r/c\n  name: b", "f:10: name is already set on line 8"},
		"consent":              {head + web + "dangerousAllowDataLoss: true}", "f:8: dangerousAllowDataLoss: a dangerous consent cannot be in the file; pass its flag to the run that needs it"},
		"variable":             {head + web + `version: "${domian}"}`, `f:8: unknown variable "domian"; did you mean "domain"?`},
		"variable in patch":    {head + "- name: a\n  chart: r/c\n  patches:\n  - patch: |\n      a: b\n      c: ${HOME}\n", `f:13: unknown variable "HOME"; choose from context, domain, environment`},
		"open variable":        {head + web + `version: "${domain"}`, "f:8: ${ is not closed; write $${ for the text itself"},
		"variable in key":      {head + web + `set: {"${domain}": 1}}`, `f:8: the key "${domain}" cannot hold a variable: only values can`},
		"built-in variable":    {strings.Replace(head, "domain", "context", 1) + "  []", "f:5: the variable context is built in, and cannot be set"},
		"environment":          {head + web + "environments: [prodution]}", `f:8: unknown environment "prodution"; did you mean "production"?`},
		"need":                 {head + web + "needs: [bd]}\n- {name: bdb, chart: r/c}", `f:8: unknown app "bd"; did you mean "bdb"?`},
		"need elsewhere":       {head + web + "needs: [db]}\n- {name: db, chart: r/c, environments: [production]}", "f:8: the app db does not run in the environment staging"},
		"ambiguous need":       {head + web + "namespace: a}\n" + web + "namespace: b}\n- {name: x, chart: r/c, needs: [web, b/web]}", "f:10: several apps are named web: write a/web or b/web"},
		"cycle":                {head + web + "needs: [db]}\n- {name: db, chart: r/c, needs: [web]}", "f:9: needs has a cycle: web → db → web"},
		"repeated app":         {head + web + "}\n" + web + "}", "f:9: the app web is already defined on line 8"},
		"repeated context":     {strings.Replace(head, "{context: a}", "{context: a}, {context: a}", 1) + "  []", "f:5: the context a is already in this environment, on line 5"},
		"no cluster":           {strings.Replace(head, "{context: a}", "", 1) + "  []", "f:5: the environment staging has no cluster"},
		"file":                 {head + web + "values: [value/wbe.yaml]}", `f:8: value/wbe.yaml does not exist; did you mean "values/web.yaml"?`},
		"chart folder":         {head + "- {name: web, chart: ./charts/web}", "f:8: ./charts/web does not exist"},
		"no source":            {head + "- {name: web}", "f:8: the app web needs a chart, kustomize or files"},
		"values, no chart":     {head + "- {name: web, files: [values], set: {a: 1}}", "f:8: the app web has no chart, so it cannot have repo, version, values or set"},
		"empty patch":          {head + web + "patches: [{target: {kind: Job}}]}", "f:8: a patch needs either path or patch"},
		"list":                 {head + web + "needs: db}", "f:8: needs must be a list"},
		"number":               {head + web + "historyMax: -1}", "f:8: historyMax must be a whole number, 0 or more"},
		"text for a boolean":   {head + web + `wait: "${domain}"}`, "f:8: wait must be true or false"},
		"unknown for a number": {head + web + `historyMax: "${domian}"}`, `f:8: unknown variable "domian"; did you mean "domain"?`},
		"variable for a wave":  {strings.Replace(head, "{context: a}", `{context: a, wave: "${w}"}`, 1) + "  []", "f:5: wave must be a whole number, 0 or more"},
		"duration":             {head + web + "waitTimeout: 300}", `f:8: waitTimeout must be a duration such as 90s or 10m, not "300"`},
		"mode":                 {head + web + "mode: SSA}", `f:8: unknown mode "SSA"; did you mean "ssa"?`},
		"version":              {strings.Replace(head, "v1", "v2", 1) + "  []", `f:1: unknown apiVersion "deployer/v2"; did you mean "deployer/v1"?`},
		"empty":                {"# nothing\n", "f: the file is empty"},
		"two documents":        {head + "  []\n---\nkind: Other\n", "f:9: a project file has one document, and this is a second"},
		"endless alias":        {head + web + "set: {a: &a [*a]}}", "f: line 8: aliases expand to more than the limit of 32 MiB"},
		"too large":            {strings.Repeat("#", maxFileBytes+1), "f: the file is larger than 4 MiB"},
		"all at once": {head + web + "needs: [x], versionn: 1}\n" + `- {name: db, files: ["${env}/a", gone]}`, `f:8: unknown app "x"; choose from db, web
f:8: unknown key "versionn"; did you mean "version"?
f:9: gone does not exist
f:9: unknown variable "env"; choose from context, domain, environment`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := resolve(t, c.text, "staging")
			require.EqualError(t, err, c.want)
		})
	}
}

func TestAVariableInBracketsGetsAHint(t *testing.T) {
	_, err := resolve(t, head+"- name: web\n  files: [${environment}/web.yaml]\n", "staging")
	require.ErrorContains(t, err, "inside [] or {}, as on line 9, a value with a variable needs quotes")
}

func TestVariables(t *testing.T) {
	const hostile = "a,b=c\nkind: [\"x\" ${context} #"
	clusters, err := resolve(t, `
apiVersion: deployer/v1
kind: Project
name: platform
environments:
  production:
    vars: {domain: example.com, version: 1.10, odd: "a,b=c\nkind: [\"x\" ${context} #"}
    clusters:
      - {context: "${environment}-eu", wave: 2, vars: {domain: example.eu}}
      - {context: canary}
apps:
  - &web
    name: web
    chart: repo/web
    version: ${version}
    waitTimeout: 90s
    set: {host: "${context}.${domain}", odd: "${odd}", literal: "$${domain} $5", replicas: 3, day: 2026-01-02, list: ["${version}", true]}
    patches:
      - patch: '[{"op": "add", "path": "/data/a", "value": "${odd}"}]'
  - {<<: *web, name: copy}
`, "production")
	require.NoError(t, err)
	require.Equal(t, []string{"canary", "production-eu"}, []string{clusters[0].Context.Value, clusters[1].Context.Value})
	assert.Equal(t, "canary.example.com", clusters[0].Apps[0].Set["host"].Data)

	app, set := clusters[1].Apps[1], map[string]any{}
	for key, value := range app.Set {
		set[key] = values.ForChart(value.Data, false)
	}
	assert.Equal(t, []any{"copy", "1.10", 90 * time.Second}, []any{app.Name.Value, app.Version.Value, app.WaitTimeout.Duration})
	assert.Equal(t, map[string]any{
		"host": "production-eu.example.eu", "odd": hostile, "literal": "${domain} $5", "replicas": int64(3), "day": "2026-01-02", "list": []any{"1.10", true},
	}, set)
	var patch []map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(app.Patches[0].Patch.Value), &patch))
	assert.Equal(t, []map[string]any{{"op": "add", "path": "/data/a", "value": hostile}}, patch)
}

func TestAStringThatIsOnlyAVariableTakesItsType(t *testing.T) {
	clusters, err := resolve(t, `
apiVersion: deployer/v1
kind: Project
name: platform
vars: {public: true, n: 3, ratio: 0.5, version: 1.10, code: 007, quoted: "false"}
environments:
  production: {vars: {public: false}, clusters: [{context: a}]}
apps:
  - name: web
    namespace: ${n}
    chart: repo/web
    version: ${version}
    wait: ${public}
    historyMax: ${n}
    set: {all: ["${public}", {n: "${n}"}, "${ratio}", "${version}", "${code}", "${quoted}", "${n}${n}", "$${n}"]}
    patches:
      - patch: '{metadata: {labels: {"${n}": "${public}"}}, spec: {replicas: "${n}", env: [{value: "${n}"}]}}'
      - patch: '[{value: "${n}", path: /spec/replicas}, {path: /data/a, value: "${n}"}, {path: /args/-, value: "${public}"}]'
`, "production")
	require.NoError(t, err)
	app := clusters[0].Apps[0]
	assert.Equal(t, []any{"3", "1.10", false, 3}, []any{app.Namespace.Value, app.Version.Value, *app.Wait, *app.HistoryMax})
	assert.Equal(t, []any{false, map[string]any{"n": int64(3)}, 0.5, "1.10", "007", "false", "33", "${n}"}, values.ForChart(app.Set["all"].Data, false))
	assert.YAMLEq(t, `{metadata: {labels: {"3": "false"}}, spec: {replicas: 3, env: [{value: "3"}]}}`, app.Patches[0].Patch.Value)
	assert.YAMLEq(t, `[{value: 3, path: /spec/replicas}, {path: /data/a, value: "3"}, {path: /args/-, value: "false"}]`, app.Patches[1].Patch.Value)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	windows := strings.ReplaceAll("---\n"+head+"- {name: web, files: [values]}\n- {name: db, file: x}\n---\n", "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{windows, "\ufeff" + windows, wide} {
		clusters, err := resolve(t, text, "staging")
		require.ErrorContains(t, err, `f:10: unknown key "file"`)
		require.Equal(t, []string{"web", "db"}, names(clusters[0].Apps))
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	f := &File{Mistakes: Mistakes{files: []source{{path: filepath.Join("deploy", "deployer.yaml")}}}}
	assert.Equal(t, filepath.Join("deploy", "a.yaml"), f.Path(Text{Value: "a.yaml"}))
	assert.Equal(t, "https://example.com/a.yaml", f.Path(Text{Value: "https://example.com/a.yaml"}))
	ref, _ := f.ChartRef(App{Chart: Text{Value: "bitnami/postgresql"}})
	assert.Equal(t, "bitnami/postgresql", ref)
	ref, _ = f.ChartRef(App{Chart: Text{Value: "./web"}})
	assert.Equal(t, filepath.Join("deploy", "web"), ref)
}
