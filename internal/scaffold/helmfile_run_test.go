package scaffold

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/project"
)

const localChart = "{apiVersion: v2, name: web, version: 1.0.0}"

// converted runs the conversion on helmfile.yaml.gotmpl in a new folder with these files, and returns the draft and its warnings.
func converted(t *testing.T, files map[string]string) (*Draft, string) {
	t.Chdir(t.TempDir())
	// This stands in for the plugin helm-secrets, through which helmfile runs sops.
	plugins := t.TempDir()
	t.Setenv("HELM_PLUGINS", plugins)
	require.NoError(t, create(filepath.Join(plugins, "secrets/plugin.yaml"), []byte("{name: secrets, version: 4.6.0, command: sops}"), 0o644))
	files["chart/Chart.yaml"] = localChart
	for name, text := range files {
		require.NoError(t, create(name, []byte(strings.ReplaceAll(text, "\t", "  ")), 0o644))
	}
	var warnings string
	draft, err := FromHelmfile(t.Context(), "helmfile.yaml.gotmpl", nil, Settings{Path: "deployer.yaml", Name: "platform", Context: "here"},
		func(text string) { warnings += text + "\n" })
	require.NoError(t, err)
	_, err = draft.Write()
	require.NoError(t, err)
	t.Log(read(t, "deployer.yaml"), warnings)
	return draft, warnings
}

// valuesOf returns each app's values as JSON, by its context and name.
func valuesOf(t *testing.T, environment string, vars ...string) map[string]string {
	all, err := project.Values(t.Context(), "deployer.yaml", project.Options{Environment: environment, Vars: vars}, true)
	require.NoError(t, err)
	byApp := map[string]string{}
	for _, one := range all {
		text, err := json.Marshal(one.Values)
		require.NoError(t, err)
		byApp[one.Context+"/"+one.App.Name] = string(text)
	}
	return byApp
}

func requireNowhere(t *testing.T, draft *Draft, secrets ...string) {
	text := strings.Join(append(draft.Marks, draft.Blocked...), "\n")
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text += read(t, path)
		}
		return err
	}))
	for _, secret := range secrets {
		require.NotContains(t, strings.ToLower(text), strings.ToLower(secret))
		require.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
}

func TestEnvironmentsBecomeOneProject(t *testing.T) {
	draft, warnings := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
environments:
	staging: {kubeContext: test, values: [env/staging.yaml, {replicas: 1, environment: stage}]}
	production: {kubeContext: live, values: [env/production.yaml, {replicas: 3}]}
	broken: {values: [env/missing.yaml]}
---
repositories: [{name: registry, url: "127.0.0.1:1/charts", oci: true}]
helmDefaults: {wait: false}
releases:
	- name: web
		namespace: shop
		chart: ./chart
		needs: [db, cache]
		labels: {tier: front}
		missingFileHandler: Warn
		values:
			- web.yaml.gotmpl
			- "{{ .Environment.Name }}/web.yaml"
			- {replicas: {{ .Values.replicas }}, url: "https://{{ .Values.domain }}/${x}", twice: {{ mul 2 .Values.replicas }}}
		set:
			- {name: tag, value: "1"}
			- {name: tag, value: "2"}
			- {name: none, value: ""}
			- {name: list, values: ["a,b", "3"]}
			- {name: motd, file: motd.txt}
		setString: [{name: code, value: "7"}]
	- {name: db, namespace: shop, chart: registry/db, version: "{{ .Values.db.version }}", wait: true, installed: {{ .Values.db.own }}, values: [{{ toJson .Values.db }}]}
	- {name: cache, namespace: shop, chart: "http://127.0.0.1:1/cache-1.0.0.tgz", condition: cache.enabled}
`,
		"env/staging.yaml":    "{domain: test.example.com, db: {own: true, version: 1.2.3}, cache: {enabled: false}}",
		"env/production.yaml": "{domain: example.com, db: {own: false, version: 1.2.0}, cache: {enabled: true}}",
		"web.yaml.gotmpl":     "host: {{ .Release.Name }}.{{ .Values.domain }}\ntls: yes",
		"production/web.yaml": "big: true",
		"motd.txt":            "a,{b}\\\n",
	})
	assert.Empty(t, draft.Blocked)
	assert.Equal(t, 3, draft.Apps)
	assert.Contains(t, warnings, "helmfile cannot evaluate the environment broken")
	const set = `"list":["a,b",3],"motd":"a,{b}\\\n",`
	assert.Equal(t, map[string]string{"test/db": `{"own":true,"version":"1.2.3"}`, "test/web": `{"code":"7","host":"web.test.example.com",` + set +
		`"replicas":1,"tag":2,"tls":true,"twice":2,"url":"https://test.example.com/${x}"}`}, valuesOf(t, "staging"))
	assert.Equal(t, map[string]string{"live/db": `{"more":1,"own":true,"version":"1.2.0"}`, "live/web": `{"big":true,"code":"7","host":"web.other",` + set +
		`"replicas":3,"tag":2,"tls":true,"twice":6,"url":"https://other/${x}"}`},
		valuesOf(t, "production", "domain=other", "db.own=true", "db.more=1", "cache.enabled=false"), "the project follows the variables")
	assert.Contains(t, draft.Marks, "web: values: the helmfile chose by the variable replicas, and the project keeps today's choice")
	text := read(t, "deployer.yaml")
	assert.Equal(t, 1, strings.Count(text, "name: web"))
	assert.Equal(t, 2, strings.Count(text, "wait: false"))
	assert.Contains(t, text, "chart: oci://127.0.0.1:1/charts/db\n    version: ${db.version}")
}

func TestNoSecretIsWritten(t *testing.T) {
	key := sopstest.NewKey(t)
	t.Setenv(sopstest.KeyVariable, key.Private)
	for name, value := range map[string]string{"TOKEN": "t0ken-one", "PIN": "740215", "API": "api-k3y-two", "OUT": "fr0m-a-program", "REGION": "far-s0uth"} {
		t.Setenv(name, value)
	}
	draft, _ := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
environments:
	default:
		values: [{api: {{ requiredEnv "API" }}, user: admin}]
		secrets: [env.enc.yaml]
---
releases:
	- name: linked
		chart: ./chart
		installed: {{ env "WITH_LINKED" | default "true" }}
		secrets: [linked.enc.yaml]
		values:
			- api.yaml.gotmpl
			- url: "db://{{ .Values.user }}:{{ .Values.password }}@db/{{ requiredEnv "TOKEN" }}"
				pin: {{ requiredEnv "PIN" }}
				tag: {{ env "TAG" | default "latest" | quote }}
		set: [{name: token, value: {{ requiredEnv "TOKEN" }}}]
	- {name: derived, chart: ./chart, values: [{a: {{ .Values.password | b64enc }}, b: {{ env "TOKEN" | upper }}, kept: 1}]}
	- {name: key, chart: ./chart, values: [{ {{ env "REGION" }}: 1}]}
	- {name: program, chart: ./chart, values: [{a: {{ exec "printenv" (list "OUT") | trim }}}]}
`,
		"env.enc.yaml":    key.Encrypt("env.enc.yaml", "password: hunter2-x"),
		"linked.enc.yaml": key.Encrypt("linked.enc.yaml", "own: 0wn-secret"),
		"api.yaml.gotmpl": "api: {{ .Values.api }}",
	})
	requireNowhere(t, draft, "t0ken-one", "740215", "api-k3y-two", "fr0m-a-program", "far-s0uth", "hunter2-x", "0wn-secret")
	blocked := strings.Join(draft.Blocked, "\n")
	assert.NotContains(t, blocked, "linked")
	for _, want := range []string{
		"derived: values.0.a depends on the variable password", "derived: values.0.b depends on the environment variable TOKEN",
		"key: values.0 depends on the environment variable REGION", "program: values.0.a depends on a call of exec",
	} {
		assert.Contains(t, blocked, want)
	}
	t.Setenv("TOKEN", "new")
	t.Setenv("API", "newer")
	t.Setenv("TAG", "1.10")
	assert.Equal(t, `{"api":"newer","own":"0wn-secret","pin":740215,"tag":"1.10","token":"new","url":"db://admin:hunter2-x@db/new"}`, valuesOf(t, "default")["here/linked"])
	t.Setenv("WITH_LINKED", "false")
	assert.NotContains(t, valuesOf(t, "default"), "here/linked")
}

func TestOrderSurvives(t *testing.T) {
	draft, _ := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
helmfiles: [{path: first/helmfile.yaml, values: [{size: large}]}, second.yaml]
releases:
	- {name: web, namespace: a, chart: ./chart, kubeContext: canary}
	- {name: web, namespace: a, chart: ./chart, kubeContext: main, needs: [canary/a/web], values: [{big: true}]}
`,
		"first/helmfile.yaml":    "releases: [{name: crds, namespace: a, chart: ../chart, kubeContext: canary, values: [crds.yaml.gotmpl]}]",
		"first/crds.yaml.gotmpl": "size: {{ .Values.size }}",
		"second.yaml":            "releases: [{name: db, namespace: a, chart: ./chart, kubeContext: canary}, {name: db, namespace: b, chart: ./chart, kubeContext: canary}]",
	})
	assert.Empty(t, draft.Blocked)
	set, err := project.Load("deployer.yaml", project.Options{Environment: "default"})
	require.NoError(t, err)
	needs := map[string][]string{}
	for _, cluster := range set.Clusters {
		for _, app := range cluster.All {
			needs[cluster.Context+"/"+app.Ref.Namespace+"/"+app.Ref.Name] = app.Needs
		}
	}
	assert.Equal(t, map[string][]string{
		"canary/a/crds": nil, "canary/a/db": {"a/crds"}, "canary/b/db": {"a/crds"}, "canary/a/web": {"a/crds", "a/db", "b/db"}, "main/a/web": nil,
	}, needs)
	assert.Less(t, set.Clusters[0].Wave, set.Clusters[1].Wave)
	assert.Equal(t, `{"size":"large"}`, valuesOf(t, "default")["canary/crds"])
}

func TestNestedHelmfilesKeepTheirVariables(t *testing.T) {
	draft, _ := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
environments: {default: {values: [{team: root}]}}
---
helmfiles: [{path: teams/team.yaml.gotmpl, values: [{team: one}]}, {path: teams/team.yaml.gotmpl, values: [two.yaml]}]
releases: [{name: root, chart: ./chart, values: [teams/values.yaml.gotmpl]}]`,
		"two.yaml":                 "team: two",
		"teams/team.yaml.gotmpl":   `releases: [{name: {{ .Values.team }}, chart: ../chart, values: [values.yaml.gotmpl]}]`,
		"teams/values.yaml.gotmpl": "owner: {{ .Values.team }}",
	})
	assert.Empty(t, draft.Blocked)
	assert.Equal(t, map[string]string{"here/one": `{"owner":"one"}`, "here/two": `{"owner":"two"}`, "here/root": `{"owner":"root"}`}, valuesOf(t, "default"))
}

func TestWhatDiffersCannotBeDeployed(t *testing.T) {
	draft, _ := converted(t, map[string]string{
		"helmfile.yaml.gotmpl": `
repositories: [{name: mine, url: "http://127.0.0.1:1"}]
releases:
	- {name: one, chart: mine/one, values: [one.yaml.gotmpl]}
	- {name: fine, chart: ./chart}
	- {name: hooked, chart: ./chart, hooks: [{events: [presync], command: "true"}]}
	- {name: forced, chart: ./chart, force: true}
	- {name: runs, chart: ./chart, values: [runs.yaml.gotmpl]}
	- {name: lacks, chart: ./chart, values: [missing.yaml]}
`,
		"one.yaml.gotmpl":  "owner: {name: {{ .Release.Chart }} }",
		"runs.yaml.gotmpl": `a: {{ exec "echo" (list "1") }}`,
	})
	assert.Len(t, draft.Blocked, 5)
	for app, want := range map[string]string{
		"hooked": "not carried over: hooks", "forced": "not carried over: force", "one": "its values differ from helmfile's in the environment default, at owner.name",
		"runs": "its values cannot be evaluated", "lacks": "its values cannot be evaluated",
	} {
		_, err := project.Load("deployer.yaml", project.Options{Environment: "default", Apps: []string{app}})
		assert.ErrorContains(t, err, "the app "+app+" cannot be deployed until you deal with this and take it out of todo: "+want)
	}
	_, err := project.Load("deployer.yaml", project.Options{Environment: "default", Apps: []string{"fine"}})
	assert.NoError(t, err)
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.False(t, strings.HasPrefix(entries[0].Name(), "."), "the unchecked draft is gone")
}

func TestAnEnvironmentThatWasAskedForMustWork(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TOKEN", "*t0ken")
	require.NoError(t, create("helmfile.yaml.gotmpl", []byte(`releases: [{name: a, chart: b/c, values: [{a: {{ env "TOKEN" }} }]}]`), 0o644))
	_, err := FromHelmfile(t.Context(), "helmfile.yaml.gotmpl", []string{"live"}, Settings{Path: "deployer.yaml"}, nil)
	require.ErrorContains(t, err, "helmfile cannot evaluate the environment live")
	assert.NotContains(t, err.Error(), "t0ken")
	assert.NoFileExists(t, "deployer.yaml")
}
