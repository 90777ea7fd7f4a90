package chart_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/source/chart"
)

func TestRandomValuesAreReplayed(t *testing.T) {
	folder := files{
		"templates/random.yaml": `{{ $ca := genCA "ca" 365 }}{{ $password := randAlphaNum 16 }}` + configMap("random", `password: "{{ $password }}", second: "{{ randAlphaNum 16 }}",
  id: "{{ uuidv4 }}", number: "{{ randInt 0 1000000000 }}", hash: "{{ htpasswd "admin" $password }}", inTpl: "{{ tpl "{{ randBytes 12 }}" . }}",
  certificate: {{ (genSignedCert "web" nil (list "web") 365 $ca).Cert | quote }}`),
		"templates/clock.yaml": configMap("clock", `at: "{{ now }}", release: "{{ .Release.Revision }}", x: "{{ .Values.x }}",
  order: "{{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5) }}"`),
	}.write(t)
	a := &app{t: t}
	first := a.deploy(with(folder))
	assert.NotEqual(t, first.data("random")["password"], first.data("random")["second"])
	assert.Contains(t, first.Secrets, redact.Value{Text: first.data("random")["password"].(string), Random: true})

	again := a.deploy(with(folder, "unused=1"))
	assert.Equal(t, first.data("random"), again.data("random"))
	assert.Equal(t, first.data("clock"), again.data("clock"))
	assert.Equal(t, "1", again.data("clock")["release"])

	upgraded := a.deploy(with(folder, "x=1"))
	assert.Equal(t, first.data("random"), upgraded.data("random"))
	assert.Equal(t, "2", upgraded.data("clock")["release"])
	assert.NotEqual(t, first.data("clock")["at"], upgraded.data("clock")["at"])

	regenerate := with(folder, "x=1")
	regenerate.Regenerate = true
	for key, value := range a.deploy(regenerate).data("random") {
		assert.NotEqual(t, first.data("random")[key], value, key)
	}
}

func TestAValueThatChangesNoObjectKeepsTheRevision(t *testing.T) {
	for _, text := range []string{
		"fixed", "{{ now }}", "{{ .Release.Revision }}", "{{ with .Release }}{{ .Revision }}{{ end }}", `{{ index . "Release" "Revision" }}`,
		"{{ toJson .Release | sha256sum }}", "{{ tpl .Values.text . }}",
	} {
		folder := files{"templates/c.yaml": configMap("c", `v: "`+text+`", x: "{{ .Values.x }}"`)}
		if strings.Contains(text, "tpl") {
			folder["values.yaml"] = `text: "{{ .Release.Revision }}"`
		}
		a, ref := &app{t: t}, folder.write(t)
		a.deploy(with(ref))
		second := a.deploy(with(ref, "x=1"))
		third := a.deploy(with(ref, "x=1,unused=1"))
		assert.Equal(t, second.data("c"), third.data("c"), text)
		assert.Equal(t, []int{2, 2}, []int{second.Release.Revision, third.Release.Revision}, text)
	}
}

// Releases in users' clusters name their calls as this one does, so the fixture must never change.
func TestAStoredReleaseOfFormat1IsReplayed(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1/release.json")
	require.NoError(t, err)
	a := &app{t: t, revision: 1}
	a.last, err = chartstate.DecodeRelease(stored)
	require.NoError(t, err)
	// The chart prints whether it is an install, so the next deploy is an upgrade.
	settings := a.deploy(&chart.Source{Ref: "testdata/format-1/shop", ReuseValues: true}).data("settings")
	assert.Equal(t, []any{"o2x5RRasSrwwirp3", "2 false red"}, []any{settings["password"], settings["release"]})
}

func TestAValueStaysWithItsTemplate(t *testing.T) {
	optional := func(name string) string {
		return "{{ if .Values." + name + " }}" + configMap(name, `p: "{{ include "password" . }}"`) + "{{ end }}"
	}
	folder := files{
		"templates/_helpers.tpl": `{{ define "password" }}{{ randAlphaNum 16 }}{{ end }}`,
		"templates/a.yaml":       optional("a"), "templates/m.yaml": optional("m"), "templates/z.yaml": optional("z"),
		"templates/sum.yaml": "{{ if .Values.sum }}" + configMap("sum", `v: "{{ include (print .Template.BasePath "/m.yaml") . | sha256sum }}"`) + "{{ end }}",
	}.write(t)
	a := &app{t: t}
	password := a.deploy(with(folder, "m=true")).data("m")["p"]
	all := a.deploy(with(folder, "a=true,m=true,z=true,sum=true"))
	assert.Equal(t, password, all.data("m")["p"])
	assert.NotContains(t, []any{all.data("a")["p"], all.data("z")["p"]}, password)

	a.deploy(with(folder, "a=true"))
	assert.Equal(t, password, a.deploy(with(folder, "m=true")).data("m")["p"], "after it was turned off and on")
	assert.NotEqual(t, password, render(t, with(folder, "m=true")).data("m")["p"], "in another app")
}

func TestARandomNameIsRenewedWithEachRevision(t *testing.T) {
	folder := files{"templates/c.yaml": configMap(`job-{{ uuidv4 | sha256sum | trunc 10 }}`, `p: "{{ uuidv4 }}", x: "{{ .Values.x }}"`)}.write(t)
	a := &app{t: t}
	last := a.deploy(with(folder))
	for _, change := range []string{"x=1", "x=2"} {
		next := a.deploy(with(folder, change))
		assert.NotEqual(t, last.names(), next.names())
		assert.Equal(t, last.data(last.names()[0])["p"], next.data(next.names()[0])["p"])
		assert.Equal(t, next.names(), a.deploy(with(folder, change)).names())
		last = next
	}
}

func TestARandomNameBesideAFixedObjectIsRenewedOnlyIfThatChanges(t *testing.T) {
	folder := files{
		"templates/a.yaml": configMap("fixed", `x: "{{ .Values.x }}"`) + "\n# {{ .Values.comment }}",
		"templates/b.yaml": configMap(`test-{{ randAlphaNum 8 | lower }}`, `a: b`),
	}.write(t)
	a := &app{t: t}
	first, second := a.deploy(with(folder)), a.deploy(with(folder, "x=1"))
	assert.NotEqual(t, first.names(), second.names())
	third := a.deploy(with(folder, "x=1,comment=new"))
	assert.Equal(t, second.names(), third.names())
	assert.Equal(t, 2, third.Release.Revision)
}

func TestAnExpiringCertificateIsMadeAnew(t *testing.T) {
	folder := files{"templates/tls.yaml": `{{ $key := genPrivateKey "ecdsa" }}` + configMap("tls",
		`due: {{ (genSelfSignedCertWithKey "due" nil nil -1 $key).Cert | b64enc }}, short: {{ (genSelfSignedCertWithKey "short" nil nil 7 $key).Cert | b64enc }}`)}.write(t)
	a := &app{t: t}
	first, second := a.deploy(with(folder)), a.deploy(with(folder))
	assert.NotEqual(t, first.data("tls")["due"], second.data("tls")["due"])
	assert.Equal(t, first.data("tls")["short"], second.data("tls")["short"])
	require.Len(t, second.Remarks, 1)
	assert.True(t, strings.HasPrefix(second.Remarks[0], `the certificate "due" of templates/tls.yaml expires on`), second.Remarks[0])
}
