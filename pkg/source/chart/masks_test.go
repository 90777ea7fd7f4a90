package chart_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/source/chart"
)

func newKey(t *testing.T) sopstest.Key {
	key := sopstest.NewKey(t)
	t.Setenv(sopstest.KeyVariable, key.Private)
	return key
}

func tempFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// hidden returns the keys of the ConfigMap "a" that are masked, whole or in part.
func (r result) hidden() (keys []string) {
	masked := redact.New(r.Secrets).Object(r.Objects[0], redact.Placeholders{}).Object["data"].(map[string]any)
	for key, value := range r.data("a") {
		if masked[key] != value {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestWhatDependsOnADecryptedValueIsMasked(t *testing.T) {
	const data = `short: "{{ .Values.pin }}", cut: "{{ trunc 3 .Values.password }}", hashed: "{{ sha256sum .Values.password }}",
  flag: "{{ .Values.flag }}", user: "{{ .Values.user }}", file: {{ .Values.file | quote }}, image: "{{ .Values.repository }}:16", open: text`
	key := newKey(t)
	values := chart.Values{
		Files:   []string{tempFile(t, "v.yaml", key.Encrypt("v.yaml", "{pin: 9731, password: hunter2, user: postgres, mode: fast, flag: true}"))},
		SetFile: []string{"file=" + tempFile(t, "a.env", key.Encrypt("a.env", "PIN=42"))},
	}
	secret := []string{"short", "cut", "hashed", "flag", "user", "file"}
	for name, c := range map[string]struct {
		template string
		want     []string
	}{
		"plain": {configMap("a", data), secret},
		// Nothing then tells the image from the user.
		"the other values leave the object out": {`{{ if eq .Values.mode "fast" }}` + configMap("a", data) + "{{ end }}", append(secret, "image")},
		"the other values are refused":          {`{{ if ne .Values.mode "fast" }}{{ fail "no" }}{{ end }}` + configMap("a", data), append(secret, "image")},
	} {
		t.Run(name, func(t *testing.T) {
			folder := files{"values.yaml": "repository: postgres", "templates/a.yaml": c.template, "templates/NOTES.txt": "Hello,\nuse {{ .Values.pin }}"}.write(t)
			a := &app{t: t}
			for range 2 {
				got := a.deploy(&chart.Source{Ref: folder, Values: values})
				require.ElementsMatch(t, c.want, got.hidden())
				notes := redact.New(got.Secrets).Notes(got.Release.Notes)
				require.Contains(t, notes, "Hello")
				require.NotContains(t, notes, "9731")
			}
			// A render for the masks would replace these.
			a.last.Masks.Values = []redact.Value{{Text: "recorded"}}
			a.always = true
			require.Equal(t, a.last.Masks, a.deploy(&chart.Source{Ref: folder, Values: values}).Release.Masks)
		})
	}
}

func TestEncryptedValuesAreWhatSOPSPrints(t *testing.T) {
	key := newKey(t)
	folder := files{"values.yaml": "db: {password: default}", "templates/a.yaml": configMap("a", `password: "{{ .Values.db.password }}"`)}.write(t)
	for _, name := range []string{"values.yaml", "values.yaml.enc"} {
		for _, text := range []string{"db: {password: hunter2}\n", "base: &base {password: hunter2}\ndb:\n  <<: *base\n"} {
			got := render(t, &chart.Source{Ref: folder, Values: chart.Values{Files: []string{tempFile(t, name, key.Encrypt(name, text))}}})
			require.Equal(t, "hunter2", got.data("a")["password"], name, text)
			require.Equal(t, []string{"password"}, got.hidden(), name, text)
			shown, _ := json.Marshal(redact.New(got.Secrets).ChartValues(got.Release.Values))
			require.NotContains(t, string(shown), "hunter2")
		}
	}
}

func TestCiphertextInAChartIsDecryptedOrRefused(t *testing.T) {
	encrypted := newKey(t).Encrypt("values.yaml", "password: hunter2")
	db := files{"Chart.yaml": chartFile("db", "1.0.0"), "values.yaml": encrypted, "templates/a.yaml": configMap("a", `password: "{{ .Values.password | b64enc }}"`)}

	unpacked := files{}
	for name, text := range db {
		unpacked["charts/db/"+name] = text
	}
	got := render(t, with(unpacked.write(t)))
	require.Equal(t, "aHVudGVyMg==", got.data("a")["password"])
	require.Equal(t, []string{"password"}, got.hidden())

	archive := string(db.pack(t, "db/"))
	require.Contains(t, failure(t, with(files{"charts/db-1.0.0.tgz": archive}.write(t))), "the value .db.password is still encrypted")
	require.Contains(t, failure(t, with(tempFile(t, "db.tgz", archive))), "the value .password is still encrypted")
	require.Equal(t, "eA==", render(t, with(tempFile(t, "db.tgz", archive), "password=x")).data("a")["password"])

	copies := files{"secret.yaml": encrypted, "templates/a.yaml": configMap("a", `file: "{{ .Files.Get "secret.yaml" | b64enc }}"`)}
	require.Contains(t, failure(t, with(copies.write(t))), "holds the file secret.yaml of chart shop, which is encrypted")
	render(t, with(files{"secret.yaml": encrypted, "templates/a.yaml": configMap("a", "")}.write(t)))
}

func TestAMaskIsNoValue(t *testing.T) {
	const mask = "<-- value not shown (#1)"
	folder := files{"templates/a.yaml": configMap("a", `sum: "{{ sha256sum .Values.password }}"`)}.write(t)
	for _, values := range []chart.Values{
		{Files: []string{tempFile(t, "v.yaml", "password: "+`"`+mask+`"`)}},
		{Set: []string{"password=db://me:<value not shown (#2)>@host"}},
		{SetFile: []string{"password=" + tempFile(t, "password", mask+"\n")}},
	} {
		require.Contains(t, failure(t, &chart.Source{Ref: folder, Values: values}), "the value .password is a mask")
	}
}

func TestErrorsAboutAValueDoNotQuoteIt(t *testing.T) {
	const schema = `{"properties": {"password": {"pattern": "^[0-9]+$"}, "address": {"format": "ipv4"}, "pin": {"maximum": 10}}, "$schema": "http://json-schema.org/draft-07/schema#"}`
	folder := files{"values.schema.json": schema, "templates/a.yaml": `{{ fail (print "weak: " .Values.weak) }}`}.write(t)
	file := func(text string) chart.Values { return chart.Values{Files: []string{tempFile(t, "v.yaml", text)}} }
	for want, values := range map[string]chart.Values{
		"at '/password': the value does not match pattern": {Set: []string{"password=it's hunter2"}},
		"at '/address': the value is not valid ipv4":       {Set: []string{"address=hunter2.1.1.1"}},
		"at '/pin': maximum: want 10":                      {Set: []string{"pin=731"}},
		"Values.Set password: what follows a comma":        {Set: []string{"password=a,hunter2"}},
		"Values.SetString password: what follows a comma":  {SetString: []string{"password=a,hunter2.b,c"}},
		`starts with "*"`:                                  file("password: *hunter2"),
		`starts with "{"`:                                  file("password: {{hunter2}}"),
		`starts with "!"`:                                  file("password: !!int hunter2"),
		"weak: <value not shown>":                          file(newKey(t).Encrypt("v.yaml", "weak: hunter2")),
	} {
		got := failure(t, &chart.Source{Ref: folder, Values: values})
		require.Contains(t, got, want)
		require.NotRegexp(t, `hunter2|got 731`, got)
	}
}

func TestTheLengthOfADecryptedValueIsMasked(t *testing.T) {
	const data = `length: "{{ len .Values.password }}", stars: "{{ repeat (len .Values.password) "*" }}", digits: "{{ toString .Values.pin | len }}",
  encoded: "{{ b64enc .Values.password | len }}", joined: "{{ print "me:" .Values.password | len }}", open: "{{ len .Chart.Name }} {{ len .Values }}"`
	values := chart.Values{Files: []string{tempFile(t, "v.yaml", newKey(t).Encrypt("v.yaml", "{pin: 9731, password: correct-horse}"))}}
	hidden := func(template string) []string {
		return render(t, &chart.Source{Ref: files{"templates/a.yaml": template}.write(t), Values: values}).hidden()
	}
	require.ElementsMatch(t, []string{"length", "stars", "digits", "encoded", "joined"}, hidden(configMap("a", data)))
	require.Empty(t, hidden(`{{ if ne (len .Values.password) 13 }}{{ fail "no" }}{{ end }}`+configMap("a", `sum: "{{ sha256sum "open" }}"`)))
}
