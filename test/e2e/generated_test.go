package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// databaseChart has a password that a StatefulSet with a claim uses.
const databaseChart Manifest = `{{ if not .Values.off }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Values.secret | default "db" }} }
stringData: {password: {{ .Values.password | default (randAlphaNum 16) | quote }} }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "db:1", env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: {{ .Values.secret | default "db" }}, key: password}}}]}]
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
{{ end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
`

// loseState deletes the app's record and all that it has stored.
func loseState(e *Env) {
	for _, name := range e.Names("secret") {
		if strings.HasPrefix(name, "deployer.") {
			e.Remove("secret/" + name)
		}
	}
	e.Remove("configmap/" + e.App)
}

func TestAPasswordIsReadBackWhenAllStateIsLost(t *testing.T) {
	e := NewSSA(t)
	chart := e.Chart(randomChart)
	e.Run(chartArgs(e, chart)...)
	secret, url := e.Field("secret/login", ".data"), e.Field("configmap/settings", ".data.url")
	loseState(e)
	e.Run(chartArgs(e, chart, "--adopt")...)
	assert.Equal(t, secret, e.Field("secret/login", ".data"))
	assert.Equal(t, url, e.Field("configmap/settings", ".data.url"))
	requireNoWrite(t, e, chartArgs(e, chart)...)
}

func TestAGivenPasswordIsNotReplacedUnasked(t *testing.T) {
	e := NewSSA(t)
	chart := e.Chart(databaseChart)
	e.Run(chartArgs(e, chart, "--set", "password=given-by-hand")...)
	given := e.Field("secret/db", ".data.password")
	requireRefusal(e, chartArgs(e, chart), "A new random value would replace a live one:\n- secret/db (v1) namespace: "+e.NS+": the key db/password")
	e.Run(chartArgs(e, chart, "--regenerate-key", "db/password")...)
	assert.NotEqual(t, given, e.Field("secret/db", ".data.password"))
}

func TestAPasswordIsNotPartedFromItsWorkloadOrVolume(t *testing.T) {
	e := NewSSA(t)
	chart := e.Chart(databaseChart)
	e.Run(chartArgs(e, chart)...)
	e.Eventually("the claim", func() bool { return e.Exists("persistentvolumeclaim/data-db-0") })
	password := e.Field("secret/db", ".data.password")
	plain, err := base64.StdEncoding.DecodeString(password)
	require.NoError(t, err)

	requireRefusal(e, chartArgs(e, chart, "--set", "secret=renamed"), "the key db/password, which statefulset/db uses")
	e.Run("diff", "-a", e.App, "--chart", chart, "--set", "secret=renamed", "--set-literal", "password="+string(plain))
	const stays = "the key db/password, while the claim data-db-0 of statefulset/db stays"
	requireRefusal(e, chartArgs(e, chart, "--set", "off=true"), stays)
	requireRefusal(e, []string{"delete", "-a", e.App, "-y"}, stays)

	e.Run(chartArgs(e, chart, "--set", "off=true", "--dangerous-allow-data-loss")...)
	e.Run(chartArgs(e, chart)...)
	assert.Equal(t, password, e.Field("secret/db", ".data.password"), "the release has kept it")

	e.Run("delete", "-a", e.App, "-y", "--dangerous-allow-data-loss")
	requireRefusal(e, chartArgs(e, chart), "while the claim data-db-0 of statefulset/db is from an earlier deploy")
	e.Run(chartArgs(e, chart, "--set-literal", "password="+string(plain))...)
	e.Run("delete", "-a", e.App, "-y")
}

func TestAnImportedPasswordIsNotPartedFromItsVolume(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Helm("install", e.App, e.Chart(databaseChart))
	e.Eventually("the claim", func() bool { return e.Exists("persistentvolumeclaim/data-db-0") })
	e.Run("import", "-a", e.App, "-y")
	requireRefusal(e, []string{"delete", "-a", e.App, "-y"}, "the key db/password, while the claim data-db-0")
}

func TestRegenerateKeyReachesALookedUpPassword(t *testing.T) {
	e := NewSSA(t)
	deploy := chartArgs(e, e.Chart(lookupChart))
	e.Run(deploy...)
	for range 2 {
		before := e.Field("secret/login", ".data.password")
		e.Run(append(deploy, "--regenerate-key", "login/password")...)
		assert.NotEqual(t, before, e.Field("secret/login", ".data.password"))
		requireNoWrite(t, e, deploy...)
	}
}

func TestAChecksumOfAGeneratedSecretRestartsPodsOnlyWithIt(t *testing.T) {
	t.Parallel()
	const lookedUp = `dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login")`
	t.Run("looked up", func(t *testing.T) { checkChecksum(t, lookedUp, false) })
	t.Run("looked up, from Helm", func(t *testing.T) { checkChecksum(t, lookedUp, true) })
	t.Run("from Helm", func(t *testing.T) { checkChecksum(t, "randAlphaNum 20 | b64enc", true) })
	t.Run("hashed, from Helm", func(t *testing.T) { checkChecksum(t, "randAlphaNum 20 | sha256sum | b64enc", true) })
}

func checkChecksum(t *testing.T, password Manifest, fromHelm bool) {
	e := NewSSA(t).Plain()
	chart := e.Chart(ConfigMap("settings", "x", "{{ .Values.x }}") + `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {sum: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }} } }
    spec: {containers: [{name: web, image: "web:1"}]}
`)
	e.File("chart/templates/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {{ "+password+" }} } }")
	if fromHelm {
		e.Helm("install", e.App, chart)
		e.Run("import", "-a", e.App, "-y")
	} else {
		e.Run(chartArgs(e, chart)...)
	}
	pods := e.Field("deployment/web", ".spec.template")
	for _, x := range []string{"x=1", "x=2"} {
		e.Run(chartArgs(e, chart, "--set", x)...)
		requireNoWrite(t, e, chartArgs(e, chart, "--set", x)...)
		assert.Equal(t, pods, e.Field("deployment/web", ".spec.template"))
	}
	e.Run(chartArgs(e, chart, "--regenerate-key", "login/password")...)
	assert.NotEqual(t, pods, e.Field("deployment/web", ".spec.template"))
}

// editedChart is a chart of Secrets with random keys. Each Secret is in a template file of the chart or of its subchart.
type editedChart struct {
	random  *rand.Rand
	secrets []editedSecret
	users   []string
	subOff  bool
}

type editedSecret struct {
	name, file string
	// keys are in the order of their calls. A Secret without a name is one for each user.
	keys []string
}

// generators are the templates of the keys, by their first letter.
var generators = map[byte]string{
	'a': "{{ randAlphaNum 16 }}", 'b': "{{ randAlphaNum 16 }}", 'c': "{{ randAlphaNum 16 | sha256sum }}",
	'd': "db://{{ uuidv4 }}@host", 'e': "{{ randAlpha 12 | lower }}", 'f': "{{ randInt 100000 999999999 }}",
}

func (c *editedChart) anyFile() string {
	return []string{"", "charts/sub/"}[c.random.IntN(4)/3] + fmt.Sprintf("templates/%c.yaml", 'k'+c.random.IntN(3))
}

// toggle takes an item out of a list, or else puts it in anywhere.
func (c *editedChart) toggle(list []string, item string) []string {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return slices.Insert(list, c.random.IntN(len(list)+1), item)
}

func (c *editedChart) edit() {
	one := &c.secrets[c.random.IntN(len(c.secrets))]
	switch c.random.IntN(6) {
	case 0:
		c.random.Shuffle(len(c.secrets), func(i, j int) { c.secrets[i], c.secrets[j] = c.secrets[j], c.secrets[i] })
	case 1:
		one.file = c.anyFile()
	case 2:
		one.keys = c.toggle(one.keys, string(rune('a'+c.random.IntN(len(generators)))))
	case 3:
		c.random.Shuffle(len(one.keys), func(i, j int) { one.keys[i], one.keys[j] = one.keys[j], one.keys[i] })
	case 4:
		c.users = c.toggle(c.users, fmt.Sprint("user-", c.random.IntN(4)))
	case 5:
		c.subOff = !c.subOff
	}
}

func (c *editedChart) write(t *testing.T) string {
	folder := t.TempDir()
	files := map[string]string{
		"Chart.yaml":            "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]}",
		"charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}",
		"values.yaml":           fmt.Sprintf("{sub: {enabled: %t}, global: {users: [%s]}}", !c.subOff, strings.Join(c.users, ", ")),
		"templates/fixed.yaml":  string(ConfigMap("fixed")),
	}
	for _, s := range c.secrets {
		names, data := "list \""+s.name+"\"", ""
		if s.name == "" {
			names = "$.Values.global.users"
		}
		for _, key := range s.keys {
			data += fmt.Sprintf("\n  %s: \"%s\"", key, generators[key[0]])
		}
		files[s.file] += "{{ range " + names + " }}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: {{ . }} }\nstringData:" + data + "\n{{ end }}"
	}
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return folder
}

// liveValues returns the values of the chart's Secrets by NAME/KEY.
func liveValues(t *testing.T, e *Env) map[string]string {
	values := map[string]string{}
	for _, name := range e.Names("secret") {
		var data map[string]string
		if text := e.Field("secret/"+name, ".data"); !strings.HasPrefix(name, "deployer.") && text != "" {
			require.NoError(t, json.Unmarshal([]byte(text), &data))
		}
		for key, value := range data {
			values[name+"/"+key] = value
		}
	}
	return values
}

// EDITS=N tries N histories.
func TestGeneratedValuesSurviveRandomEdits(t *testing.T) {
	t.Parallel()
	histories := 3
	_, _ = fmt.Sscan(os.Getenv("EDITS"), &histories)
	for seed := range uint64(histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			e, c := NewSSA(t), &editedChart{random: rand.New(rand.NewPCG(seed, 0)), users: []string{"user-0"}}
			for _, name := range []string{"one", "two", ""} {
				c.secrets = append(c.secrets, editedSecret{name, c.anyFile(), []string{"a", string(rune('b' + c.random.IntN(5)))}})
			}
			before, homes, refused := map[string]string{}, map[string]string{}, 0
			for step := range 12 {
				if step > 0 && c.random.IntN(6) == 0 && e.Exists("configmap/"+e.App) {
					loseState(e)
				}
				var result Result
				writes := e.Record(func() { result = e.Try(chartArgs(e, c.write(t), "--adopt")...) }).Writes()
				if result.Code != 0 {
					require.Regexp(t, "random value|generated value", result.Stderr)
					require.Empty(t, writes)
					refused++
				}
				after := liveValues(t, e)
				for _, place := range slices.Sorted(maps.Keys(after)) {
					if old, existed := before[place]; existed {
						require.Equal(t, old, after[place], "step %d changed %s", step, place)
					}
					if home, seen := homes[after[place]]; seen {
						require.Equal(t, home, place, "step %d moved a value", step)
					}
					homes[after[place]] = place
				}
				before = after
				for range 1 + c.random.IntN(3) {
					c.edit()
				}
			}
			assert.Zero(t, refused, "none of these edits needs a refusal")
		})
	}
}
