package chart_test

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
)

// secret is the template of a Secret with the one key pw.
func secret(name, value string) string {
	return "\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\nstringData:\n  pw: \"" + value + "\"\n"
}

func login(value string) files { return files{"templates/s.yaml": secret("db", value)} }

// passwords returns each Secret's key pw, by the Secret's name.
func (r result) passwords() map[string]string {
	all := map[string]string{}
	for _, o := range r.Objects {
		if data := redact.SecretData(o); len(data) > 0 {
			all[o.GetName()] = data["pw"]
		}
	}
	return all
}

func (r result) password() string { return r.passwords()["db"] }

// replaced names the objects for which the guard would refuse the render that follows another.
func (r result) replaced(before result) (names []string) {
	for _, g := range r.Release.Generated {
		text := func(r result) string {
			for _, o := range r.Objects {
				if o.GetName() == g.Name {
					return manifest.Scalars(o)[g.Path].Text
				}
			}
			return ""
		}
		if g.Replaces && text(before) != "" && text(before) != text(r) {
			names = append(names, g.Name)
		}
	}
	return names
}

// pasts are the ways in which an app may have come by its objects. No object is live, so only the revision has them.
var pasts = map[string]func(*app){
	"recorded": func(*app) {},
	"imported": func(a *app) {
		a.last = &chartstate.Release{Chart: a.last.Chart, Values: a.last.Values, Revision: 1, Install: true, Digest: a.last.Digest, Imported: true}
	},
	"no state": func(a *app) { a.last = nil },
	"recorded by position": func(a *app) {
		a.last.Traced, a.last.Generated, a.last.Output = false, nil, nil
		for id, call := range a.last.Calls {
			a.last.Calls[id] = chartstate.Call{Function: call.Function, Result: call.Result, Derived: call.Derived, InName: call.InName}
		}
	},
}

func withEachPast(t *testing.T, test func(t *testing.T, past func(*app))) {
	for name, past := range pasts {
		t.Run(name, func(t *testing.T) { test(t, past) })
	}
}

func TestAValueStaysInItsPlaceWhenItsCallShifts(t *testing.T) {
	users := func(value, names string) files {
		return files{"templates/s.yaml": "{{ range list " + names + " }}" + secret("{{ . }}", value) + "{{ end }}"}
	}
	for _, value := range []string{
		"{{ randAlphaNum 16 }}", "{{ randAlphaNum 16 | sha256sum }}", "{{ randAlphaNum 16 | b64enc }}", "pg://u:{{ randAlphaNum 16 }}@db",
		"{{ randAlphaNum 16 | lower | trunc 5 }}", "{{ randInt 10000 1000000 }}", "{{ randAlpha 2 }}{{ randNumeric 16 }}", "{{ randAlphaNum 16 | shuffle }}",
	} {
		for name, edit := range map[string][2]files{
			"renamed template": {login(value), {"templates/t.yaml": secret("db", value)}},
			"longer":           {login(value), login(strings.Replace(value, "16", "24", 1))},
			"new first item":   {users(value, `"b" "c"`), users(value, `"a" "b" "c"`)},
			"first item gone":  {users(value, `"a" "b"`), users(value, `"b"`)},
			"reordered":        {users(value, `"a" "b" "c"`), users(value, `"c" "a" "b"`)},
		} {
			t.Run(value+"/"+name, func(t *testing.T) {
				withEachPast(t, func(t *testing.T, past func(*app)) {
					a := &app{t: t}
					before := a.deploy(with(edit[0].write(t)))
					past(a)
					folder := edit[1].write(t)
					after := a.deploy(with(folder))
					require.Empty(t, after.replaced(before))
					for name, password := range after.passwords() {
						if old, existed := before.passwords()[name]; existed {
							assert.Equal(t, old, password, name)
						} else {
							assert.NotContains(t, fmt.Sprint(before.passwords()), password, name)
						}
					}
					again := a.deploy(with(folder))
					assert.Equal(t, after.passwords(), again.passwords())
					assert.Equal(t, after.Release.Revision, again.Release.Revision)
				})
			})
		}
	}
}

func TestValuesInOneFieldStayWithTheirNames(t *testing.T) {
	for _, line := range []string{`{{ . }}:{{ randAlphaNum 16 }}\n`, `{{ . }}={{ randAlphaNum 16 }},`, `- name: {{ . }}\n  password: {{ randAlphaNum 16 }}\n`} {
		folder := login("{{ range .Values.users }}" + line + "{{ end }}").write(t)
		t.Run(line, func(t *testing.T) {
			withEachPast(t, func(t *testing.T, past func(*app)) {
				a := &app{t: t}
				before := a.deploy(with(folder, "users={root}"))
				past(a)
				isTraced := a.last != nil && a.last.Traced
				after := a.deploy(with(folder, "users={guest,root}"))
				assert.True(t, strings.HasSuffix(after.password(), before.password()) || !isTraced && len(after.replaced(before)) > 0,
					"%q, then %q", before.password(), after.password())
				if isTraced {
					assert.Empty(t, after.replaced(before))
				}
			})
		})
	}
}

func TestNoUserOfAListGetsAnothersPassword(t *testing.T) {
	each := func(entry string) string { return "{{ range .Values.users }}" + entry + "{{ end }}" }
	const password = "{{ randAlphaNum 16 }}"
	for name, text := range map[string]string{
		"JSON":         `[` + each(`{\"password\":\"`+password+`\",\"user\":\"{{ . }}\"},`) + `{}]`,
		"YAML list":    each(`- login: {{ . }}\n  role: x\n  password: ` + password + `\n`),
		"YAML map":     each(`{{ . }}:\n  role: x\n  url: pg://`+password+`@db\n`) + `port: 1`,
		"sections":     each(`[{{ . }}]\nrole = x\npassword = ` + password + `\n`),
		"name follows": each(password + ` {{ . }}\n`),
	} {
		folder := login(text).write(t)
		for _, change := range [][2]string{{"a", "a,b"}, {"a", "b,a"}, {"a,b", "b,a"}, {"a,b", "b"}, {"a,b,c", "c,d,a,b"}} {
			t.Run(name+"/"+change[0]+" to "+change[1], func(t *testing.T) {
				withEachPast(t, func(t *testing.T, past func(*app)) {
					a := &app{t: t}
					before := a.deploy(with(folder, "users={"+change[0]+"}"))
					past(a)
					hasState := a.last != nil
					after := a.deploy(with(folder, "users={"+change[1]+"}"))
					if refused := after.replaced(before); len(refused) > 0 {
						require.False(t, hasState, "a needless refusal")
						return
					}
					find := regexp.MustCompile(`\w{16}`).FindAllString
					old, now := find(before.password(), -1), find(after.password(), -1)
					for i, user := range strings.Split(change[1], ",") {
						assert.Equal(t, slices.Index(strings.Split(change[0], ","), user), slices.Index(old, now[i]), user)
					}
				})
			})
		}
	}
}

func TestAUserJoinsAnHtpasswdFile(t *testing.T) {
	folder := files{"templates/s.yaml": `{{ $lines := list }}{{ range .Values.users }}{{ $pw := randAlphaNum 16 }}{{ $lines = append $lines (htpasswd . $pw) }}` +
		secret("{{ . }}", "{{ $pw }}") + "{{ end }}" + secret("db", `{{ join "\\n" $lines }}`)}.write(t)
	for _, past := range []string{"recorded", "imported"} {
		a := &app{t: t}
		before := a.deploy(with(folder, "users={root}"))
		pasts[past](a)
		after := a.deploy(with(folder, "users={guest,root}"))
		assert.Empty(t, after.replaced(before), past)
		assert.Contains(t, after.password(), before.password(), past)
	}
}

func TestFixedTextBesideAValueFollowsItsChanges(t *testing.T) {
	for _, value := range []string{"pg://u:{{ randAlphaNum 16 }}@{{ .Values.host }}", "pg://u:{{ randAlphaNum 16 | lower }}@{{ .Values.host }}"} {
		withEachPast(t, func(t *testing.T, past func(*app)) {
			a, folder := &app{t: t}, login(value).write(t)
			before := a.deploy(with(folder, "host=old.example"))
			past(a)
			after := a.deploy(with(folder, "host=new.example"))
			assert.Empty(t, after.replaced(before))
			assert.Equal(t, strings.Replace(before.password(), "old.example", "new.example", 1), after.password())
		})
	}
}

func TestAGivenPasswordIsNotReplacedByARandomOne(t *testing.T) {
	for _, value := range []string{"{{ .Values.pw | default (randAlphaNum 16) }}", "pg://u:{{ .Values.pw | default (randAlphaNum 16) }}@db"} {
		a, folder := &app{t: t}, login(value).write(t)
		a.deploy(with(folder))
		given := a.deploy(with(folder, "pw=chosen"))
		assert.Contains(t, given.password(), "chosen")
		assert.Empty(t, given.Release.Generated)
		assert.Equal(t, []string{"db"}, a.deploy(with(folder)).replaced(given))
	}
}

func TestAPasswordIsNotMadeIntoAnother(t *testing.T) {
	a := &app{t: t}
	before := a.deploy(with(login("{{ randAlphaNum 16 | lower }}").write(t)))
	assert.Equal(t, []string{"db"}, a.deploy(with(login("{{ randAlphaNum 16 | upper }}").write(t))).replaced(before))
}

func TestAHashFollowsItsPassword(t *testing.T) {
	chart := login(`{{ htpasswd "admin" .Values.pw }}`).write(t)
	a := &app{t: t}
	first := a.deploy(with(chart, "pw=one"))
	pasts["imported"](a)
	assert.Equal(t, first.password(), a.deploy(with(chart, "pw=one")).password())
	changed := a.deploy(with(chart, "pw=two"))
	assert.NotEqual(t, first.password(), changed.password())
	assert.Empty(t, changed.replaced(first))

	pasts["no state"](a)
	assert.Equal(t, []string{"db"}, a.deploy(with(chart, "pw=three")).replaced(changed), "nothing tells that the password was another")
}

func TestRegenerateKeyChangesOnlyThatValue(t *testing.T) {
	folder := files{"templates/s.yaml": "{{ $p := randAlphaNum 16 }}" + secret("db", "{{ $p }}") + secret("url", "pg://{{ $p }}@db") +
		secret("other", "{{ randAlphaNum 16 | lower }}")}.write(t)
	withEachPast(t, func(t *testing.T, past func(*app)) {
		a, next := &app{t: t}, with(folder)
		before := a.deploy(with(folder))
		past(a)
		next.RegenerateKeys = []string{"db/pw"}
		after := a.deploy(next)
		assert.Empty(t, after.replaced(before))
		assert.NotEqual(t, before.password(), after.password())
		assert.Equal(t, map[string]string{"db": after.password(), "url": "pg://" + after.password() + "@db", "other": before.passwords()["other"]}, after.passwords())

		misspelt := with(folder)
		misspelt.RegenerateKeys = []string{"db/password"}
		_, err := a.try(misspelt)
		require.ErrorContains(t, err, `generates no value for the key "db/password"; it does for: db/pw, other/pw, url/pw`)
	})
}

func TestCertificatesOfALostCA(t *testing.T) {
	folder := files{"values.yaml": "days: 365", "templates/s.yaml": `{{ $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}{{ range $name, $host := .Values.hosts }}
{{ $c := genSignedCertWithKey $host nil (list $host) (int $.Values.days) $ca (genPrivateKey "ecdsa") }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }} }, data: {pw: {{ b64enc $c.Cert }}, key: {{ b64enc $c.Key }}, ca: {{ b64enc $ca.Cert }} } }
{{ end }}`}.write(t)
	verify := func(r result, name, host string) {
		t.Helper()
		for _, o := range r.Objects {
			if data := redact.SecretData(o); o.GetName() == name {
				roots, err := cert.NewPoolFromBytes([]byte(data["ca"]))
				require.NoError(t, err)
				leaf, err := cert.ParseCertsPEM([]byte(data["pw"]))
				require.NoError(t, err)
				_, err = leaf[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
				require.NoError(t, err)
			}
		}
	}
	withEachPast(t, func(t *testing.T, past func(*app)) {
		deployed := func() (*app, result) {
			a := &app{t: t}
			first := a.deploy(with(folder, "hosts.db=old.example"))
			past(a)
			return a, first
		}
		a, first := deployed()
		isLost := a.last == nil || a.last.Imported
		assert.Equal(t, first.Objects[0].Object, a.deploy(with(folder, "hosts.db=old.example")).Objects[0].Object)

		for _, hosts := range []string{"hosts.db=new.example", "hosts.db=old.example,hosts.more=more.example"} {
			a, first = deployed()
			next := a.deploy(with(folder, hosts))
			verify(next, "db", strings.Split(hosts, ",")[0][len("hosts.db="):])
			verify(next, "more", "more.example")
			assert.Equal(t, isLost, len(next.replaced(first)) > 0, hosts)
		}

		a, first = deployed()
		consent := with(folder, "hosts.db=new.example")
		consent.RegenerateKeys = []string{"db/pw"}
		next := a.deploy(consent)
		verify(next, "db", "new.example")
		assert.Empty(t, next.replaced(first))
	})
}

func TestAKeptCertificateIsRenewedNearItsEnd(t *testing.T) {
	folder := files{"templates/s.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: db},
  data: {pw: {{ (genSelfSignedCertWithKey "due" nil nil -1 (genPrivateKey "ecdsa")).Cert | b64enc }} } }`}.write(t)
	a := &app{t: t}
	before := a.deploy(with(folder))
	pasts["imported"](a)
	after := a.deploy(with(folder))
	assert.NotEqual(t, before.password(), after.password())
	assert.Empty(t, after.replaced(before))
	assert.Contains(t, strings.Join(after.Remarks, "\n"), `the certificate "due" of templates/s.yaml expires on`)
}

func TestARandomAnnotationRestartsPodsWithEachChange(t *testing.T) {
	folder := files{"templates/s.yaml": secret("db", "{{ randAlphaNum 16 }}"), "templates/c.yaml": configMap("c", `x: "{{ .Values.x }}"`),
		"templates/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {annotations: {
  roll: "{{ randAlphaNum 5 }}", sum: "{{ include (print .Template.BasePath "/s.yaml") . | sha256sum }}"}}}}}`}.write(t)
	annotations := func(r result) map[string]any {
		return manifest.Map(r.Objects[2].Object, "spec", "template", "metadata", "annotations")
	}
	a := &app{t: t, always: true}
	first := annotations(a.deploy(with(folder)))
	assert.Equal(t, first, annotations(a.deploy(with(folder))))
	changed := annotations(a.deploy(with(folder, "x=1")))
	assert.NotEqual(t, first["roll"], changed["roll"])
	assert.Equal(t, first["sum"], changed["sum"], "the Secret is the same")

	regenerate := with(folder, "x=1")
	regenerate.RegenerateKeys = []string{"db/pw"}
	assert.NotEqual(t, first["sum"], annotations(a.deploy(regenerate))["sum"])
}

func TestAPasswordOutlastsNamesThatChange(t *testing.T) {
	for _, name := range []string{"db-{{ $p | sha256sum | trunc 8 }}", "db-{{ .Release.Revision }}"} {
		folder := files{"templates/s.yaml": "{{ $p := randAlphaNum 20 }}" + secret(name, "{{ $p }}") +
			"---\n" + configMap("job-{{ randAlpha 8 | lower }}", `x: "{{ .Values.x }}"`)}.write(t)
		a := &app{t: t}
		first, second := a.deploy(with(folder)), a.deploy(with(folder, "x=1"))
		password := first.passwords()[first.names()[0]]
		assert.Equal(t, password, second.passwords()[second.names()[0]])
		assert.Contains(t, second.Secrets, redact.Value{Text: password, Random: true})
		assert.NotEqual(t, first.names()[1], second.names()[1])
		shown, err := json.Marshal(second.Secrets)
		require.NoError(t, err)
		assert.NotContains(t, string(shown), `"text":"`+strings.TrimPrefix(second.names()[1], "job-"))
	}
}

func TestAChartThatActsOnlyInAnUpgradeGetsOne(t *testing.T) {
	for template, want := range map[string][]string{
		"{{ if .Release.IsUpgrade }}" + configMap("later", "") + "{{ end }}":                                                              {"db", "later"},
		"{{ if .Release.IsUpgrade }}{apiVersion: v1, kind: Pod, metadata: {name: h, annotations: {helm.sh/hook: post-upgrade}}}{{ end }}": {"db"},
		`{{ if .Release.IsUpgrade }}{{ fail "give the password" }}{{ end }}`:                                                              {"db"},
	} {
		a, folder := &app{t: t}, files{"templates/s.yaml": secret("db", "{{ randAlphaNum 16 }}"), "templates/u.yaml": template}.write(t)
		first, second := a.deploy(with(folder)), a.deploy(with(folder))
		assert.Equal(t, want, second.names())
		assert.Equal(t, first.password(), second.password())
		assert.Equal(t, second.Release.Revision, a.deploy(with(folder)).Release.Revision)
	}
}
