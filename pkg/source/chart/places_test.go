package chart_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
)

func TestTheOnlyUserDoesNotLeaveItsPasswordToTheNext(t *testing.T) {
	const password = "{{ randAlphaNum 16 }}"
	for name, test := range map[string]struct{ text, set string }{
		"lines":      {`{{ range .Values.users }}{{ . }}:` + password + `\n{{ end }}`, "users={%s}"},
		"hashed":     {`{{ range .Values.users }}{{ . }}:{{ randAlphaNum 16 | sha256sum }}\n{{ end }}`, "users={%s}"},
		"sections":   {`admin = ` + password + `\n{{ range .Values.users }}[{{ . }}]\npassword = ` + password + `\n{{ end }}`, "users={%s}"},
		"named item": {`{{ range .Values.users }}- login: {{ .login }}\n  password: ` + password + `\n{{ end }}`, "users[0].login=%s"},
		"other item": {`{{ range .Values.users }}{{ .role }} {{ .team }} ` + password + `{{ end }}`, "users[0].team=%s,users[0].role=x"},
		"map":        {`{{ range $name, $_ := .Values.users }}{{ if true }}{{ end }}{{ $name }}=` + password + `{{ end }}`, "users.%s.role=x"},
	} {
		folder := login(test.text).write(t)
		t.Run(name, func(t *testing.T) {
			withEachPast(t, func(t *testing.T, past func(*app)) {
				a := &app{t: t}
				before := a.deploy(with(folder, fmt.Sprintf(test.set, "root")))
				past(a)
				after := a.deploy(with(folder, fmt.Sprintf(test.set, "guest")))
				old := regexp.MustCompile(`\w{16,}`).FindAllString(before.password(), -1)
				assert.NotContains(t, after.password(), old[len(old)-1])
				assert.Equal(t, []string{"db"}, after.replaced(before), "root's password would be lost")
			})
		})
	}
}

func TestAnItemKeepsItsPasswordWhenItsOtherValuesChange(t *testing.T) {
	for _, template := range []string{
		`{{ range .Values.dbs }}` + secret("{{ .team }}", "pg://u:{{ randAlphaNum 16 }}@{{ .at }}") + `{{ end }}`,
		secret("db", `{{ range .Values.dbs }}{{ .team }}:{{ randAlphaNum 16 }}:{{ .at }}\n{{ end }}`),
		secret("db", `{{ range .Values.dbs }}{{ .at }} {{ end }}\npassword={{ randAlphaNum 16 }}`),
	} {
		a, folder := &app{t: t}, files{"templates/s.yaml": template}.write(t)
		const set = "dbs[0].team=db,dbs[0].at=%s,dbs[1].team=web,dbs[1].at=here"
		before := a.deploy(with(folder, fmt.Sprintf(set, "old.example")))
		after := a.deploy(with(folder, fmt.Sprintf(set, "new.example")))
		assert.Empty(t, after.replaced(before), template)
		assert.Equal(t, strings.Replace(before.password(), "old.example", "new.example", 1), after.password(), template)
	}
}

func TestAValueStaysWithItsItemInAListWithoutNames(t *testing.T) {
	tokens := func(r result) map[string]string {
		byTeam := map[string]string{}
		for _, item := range manifest.Maps(r.Objects[0].Object, "spec", "logins") {
			byTeam[manifest.String(item, "team")] = manifest.String(item, "auth", "token")
		}
		return byTeam
	}
	type change struct {
		from, to string
		refused  bool
	}
	for item, changes := range map[string][]change{
		`auth: {token: "{{ randAlphaNum 16 }}"}`: {
			{"{a,b}", "{b,a}", false}, {"{a,b}", "{b}", false}, {"{a}", "{b,a}", false}, {"{a,b}", "{a,b},role=z", false},
			{"{a,b,c,d,e,f,g,h,i,j}", "{k,a,b,c,d,e,f,g,h,i,j}", false},
			{"{a}", "{b}", true}, {"{a,b}", "{b,a},role=z", true}, {"{a,b}", "{b},role=z", true},
		},
		`host: same, auth: {token: "{{ randAlphaNum 16 | sha256sum }}"}`: {{"{a,b}", "{b,a}", false}, {"{a,b}", "{b}", false}, {"{a}", "{b,a}", false}},
	} {
		folder := files{"values.yaml": "role: x", "templates/c.yaml": `{apiVersion: example.com/v1, kind: Gate, metadata: {name: db}, spec: {logins: [
  {{ range .Values.teams }}{team: {{ . }}, role: {{ $.Values.role }}, ` + item + `},{{ end }} ]}}`}.write(t)
		for _, test := range changes {
			t.Run(item+"/"+test.from+" to "+test.to, func(t *testing.T) {
				withEachPast(t, func(t *testing.T, past func(*app)) {
					a := &app{t: t}
					before := a.deploy(with(folder, "teams="+test.from))
					past(a)
					after := a.deploy(with(folder, "teams="+test.to))
					require.Equal(t, test.refused, len(after.replaced(before)) > 0)
					for team, token := range tokens(after) {
						if old, existed := tokens(before)[team]; existed && !test.refused {
							assert.Equal(t, old, token, team)
						} else {
							assert.NotContains(t, fmt.Sprint(tokens(before)), token, team)
						}
					}
					assert.Equal(t, tokens(after), tokens(a.deploy(with(folder, "teams="+test.to))))
				})
			})
		}
	}
}

func TestAPasswordThatIsMadeOfTheTimeStays(t *testing.T) {
	for _, value := range []string{`now | date "150405.000000000"`, `now | toString | sha256sum | trunc 20`} {
		folder := files{"templates/s.yaml": `{{ $p := ` + value + ` }}` + secret("db", "{{ $p }}") + secret("url", "pg://u:{{ $p }}@{{ .Values.host }}") +
			secret("stamp", `{{ now | date "2006-01-02T15:04:05.000000000" }}`) + "---\n" + configMap("clock", `at: "{{ now }}"`)}.write(t)
		withEachPast(t, func(t *testing.T, past func(*app)) {
			a := &app{t: t}
			before := a.deploy(with(folder, "host=old"))
			past(a)
			after := a.deploy(with(folder, "host=new"))
			require.Empty(t, after.replaced(before))
			assert.Equal(t, before.password(), after.password())
			assert.Equal(t, "pg://u:"+before.password()+"@new", after.passwords()["url"])
			assert.NotEqual(t, before.passwords()["stamp"], after.passwords()["stamp"])
			assert.NotEqual(t, before.data("clock"), after.data("clock"))
			assert.Empty(t, redact.New(after.Secrets).Fields(after.Objects[3]), "the time is no secret")
			assert.Equal(t, after.Release.Revision, a.deploy(with(folder, "host=new")).Release.Revision)

			regenerate := with(folder, "host=new")
			regenerate.RegenerateKeys = []string{"db/pw"}
			anew := a.deploy(regenerate)
			assert.NotEqual(t, before.password(), anew.password())
			assert.Empty(t, anew.replaced(after))
		})
	}
}
