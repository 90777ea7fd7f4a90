package chart_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
)

// secret is the template of a Secret with the one key pw.
func secret(name, value string) string {
	return "\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\nstringData:\n  pw: \"" + value + "\"\n"
}

func login(value string) files { return files{"templates/s.yaml": secret("db", value)} }

func (r result) password() string { return manifest.String(r.Objects[0].Object, "stringData", "pw") }

// imported returns an app as after an import, and its password. No object is live, so only the revision has it.
func imported(t *testing.T, folder string, set ...string) (*app, string) {
	a := &app{t: t}
	first := a.deploy(with(folder, set...))
	a.last = &source.Release{Chart: a.last.Chart, Values: a.last.Values, Revision: 1, Install: true, Digest: a.last.Digest, Imported: true}
	return a, first.password()
}

func TestThePlanNamesAKeyThatGetsAnotherRandomValue(t *testing.T) {
	const random, hashed = "{{ randAlphaNum 16 }}", "{{ randAlphaNum 16 | sha256sum }}"
	users := func(names string) files {
		return files{"templates/s.yaml": "{{ range list " + names + " }}" + secret("{{ . }}", random) + "{{ end }}"}
	}
	for name, test := range map[string]struct {
		from, to   files
		regenerate bool
		want       []string
	}{
		"longer":            {from: login(random), to: login("{{ randAlphaNum 24 }}"), want: []string{"db"}},
		"renamed template":  {from: login(random), to: files{"templates/t.yaml": secret("db", random)}, want: []string{"db"}},
		"renamed, hashed":   {from: login(hashed), to: files{"templates/t.yaml": secret("db", hashed)}, want: []string{"db"}},
		"new first item":    {from: users(`"b" "c"`), to: users(`"a" "b" "c"`), want: []string{"b", "c"}},
		"first item gone":   {from: users(`"a" "b"`), to: users(`"b"`), want: []string{"b"}},
		"new last item":     {from: users(`"a"`), to: users(`"a" "b"`)},
		"other fixed text":  {from: login(random + "@old"), to: login(random + "@new")},
		"given by the user": {from: login(random), to: login("chosen")},
		"regenerated":       {from: login(random), to: login(random), regenerate: true},
	} {
		t.Run(name, func(t *testing.T) {
			a, next := &app{t: t}, with(test.to.write(t))
			a.deploy(with(test.from.write(t)))
			next.Regenerate = test.regenerate
			remarks := a.deploy(next).Remarks
			require.Len(t, remarks, len(test.want))
			for i, name := range test.want {
				assert.Contains(t, remarks[i], "the key pw of secret/"+name+" gets another random value")
			}
		})
	}
}

func TestAnImportedPasswordOutlastsItsCall(t *testing.T) {
	for _, value := range []string{"{{ randAlphaNum 16 }}", "{{ randAlphaNum 16 | b64enc }}", "pg://u:{{ randAlphaNum 16 }}@db"} {
		t.Run(value, func(t *testing.T) {
			a, password := imported(t, login(value).write(t))
			for _, length := range []string{"16", "24", "24", "32"} {
				next := a.deploy(with(login(strings.Replace(value, "16", length, 1)).write(t)))
				assert.Equal(t, password, next.password(), length)
				assert.NotContains(t, strings.Join(next.Remarks, ""), "another random value")
			}
			regenerate := with(login(value).write(t))
			regenerate.Regenerate = true
			assert.NotEqual(t, password, a.deploy(regenerate).password())
		})
	}
}

func TestAKeptLineWithFixedTextGetsARemark(t *testing.T) {
	for value, want := range map[string]bool{
		"pg://u:{{ randAlphaNum 16 | lower }}@{{ .Values.host }}":             true,
		"{{ randAlpha 16 | lower }}@{{ .Values.host }}/{{ randAlphaNum 12 }}": true,
		"{{ randAlphaNum 16 | lower }}":                                       false,
	} {
		folder := login(value).write(t)
		a, password := imported(t, folder, "host=old.example")
		next := a.deploy(with(folder, "host=new.example"))
		assert.Equal(t, password, next.password())
		assert.Equal(t, want, strings.Contains(strings.Join(next.Remarks, ""), "secret/db keeps its live stringData.pw, which holds a random value"), value)
	}
}

func TestAPasswordThatIsHashedIntoANameStays(t *testing.T) {
	folder := files{"templates/s.yaml": "{{ $p := randAlphaNum 20 }}" + secret("db-{{ $p | sha256sum | trunc 8 }}", "{{ $p }}") +
		"---\n" + configMap("job-{{ randAlpha 8 | lower }}", `x: "{{ .Values.x }}"`)}.write(t)
	a := &app{t: t}
	first, second := a.deploy(with(folder)), a.deploy(with(folder, "x=1"))
	assert.Equal(t, first.password(), second.password())
	assert.Equal(t, []redact.Value{{Text: first.password(), Random: true}}, second.Secrets)
	assert.NotEqual(t, first.names()[1], second.names()[1])
}
