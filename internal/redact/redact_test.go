package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/pkg/resources"
)

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func TestText(t *testing.T) {
	const password, key = `p@ss/w "o'rd&?>>`, "first line of it\n  pin: 1\nlast line of it\n"
	r := New([]Value{{Text: password}, {Text: key}, {Text: b64("given in base64")}, {Text: "short"}, {Text: "Xk3f-9Qpa-77Lm-0zRt", Random: true}, {Text: "123456789012"}, {Text: "database"}, {Text: "smile 😀 smile"}},
		"the-database-0", "web")
	wrapped := b64(strings.Repeat("x", 40) + password)
	for name, c := range map[string]struct{ text, want string }{
		"plain":          {"a " + password + " b " + password, "a # b #"},
		"URL's user":     {"db://" + url.UserPassword("me", password).String() + "@host", "db://me:#@host"},
		"URL's query":    {"?p=" + url.QueryEscape(password) + "&a=1", "?p=#&a=1"},
		"JSON":           {quoteJSON(password), `"#"`},
		"JSON in JSON":   {quoteJSON(quoteJSON(password)), `"\"#\""`},
		"surrogates":     {`smile \ud83d\ude00 smile`, "#"},
		"Go":             {strconv.Quote(key), `"#"`},
		"single quotes":  {`'p@ss/w "o''rd&?>>'`, "'#'"},
		"base64":         {"Basic " + b64(password) + ".", "Basic #."},
		"base64 + 1":     {b64("a" + password + "z"), "#"},
		"base64 + 2":     {b64("a:" + password), "#"},
		"URL's base64":   {"t=x" + base64.RawURLEncoding.EncodeToString([]byte(password)), "t=#"},
		"wrapped base64": {"k: " + wrapped[:64] + "\n  " + wrapped[64:] + "\n", "k: #\n"},
		"registry login": {b64(`{"auth":"` + b64("me:"+password) + `"}`), "#"},
		"decoded":        {"it is given in base64.", "it is #."},
		"indented":       {"k: |\n    first line of it\r\n      pin: 1\n    last line of it\nnext", "k: |\n    #\nnext"},
		"one line":       {"+ last line of it", "+ #"},
		"a float":        {fmt.Sprint("id ", 123456789012.0), "id #"},
		"upper case":     {"a DATABASE", "a #"},
		"cut short":      {"xk3f9qpa77@host, but p@ss/w \"o'rd", "#@host, but p@ss/w \"o'rd"},
		"too short":      {"short", "short"},
		"other base64":   {b64("nothing secret here"), b64("nothing secret here")},
		"a name":         {"pod/the-database-0 lost its database", "pod/the-database-0 lost its #"},
	} {
		require.Equal(t, c.want, strings.ReplaceAll(r.Text(c.text), unnumbered(""), "#"), name)
	}
}

func TestAnyValueIsFoundUnderAnyEncodings(t *testing.T) {
	encodings := []func(string) string{b64, url.PathEscape, quoteJSON, strconv.Quote}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringN(MinLength, 30, -1).Draw(t, "value")
		text := value
		for range rapid.IntRange(0, maxEncodings).Draw(t, "depth") {
			encode := rapid.SampledFrom(encodings).Draw(t, "encoding")
			text = encode(rapid.StringMatching(`[a-z:]{0,5}`).Draw(t, "before") + text + rapid.StringMatching(`[a-z:]{0,5}`).Draw(t, "after"))
		}
		require.Contains(t, New([]Value{{Text: value}}).Text(text), unnumbered(""))
	})
}

func parse(t *testing.T, text string) (content map[string]any) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &content))
	return content
}

func TestObject(t *testing.T) {
	r := New([]Value{
		{Text: "top-secret"}, {Text: "ConfigMap"}, {Text: "metadata"}, NewValue(int64(123456789), Field{}),
		NewValue("1234", Field{"ConfigMap", "top-secret", ".data.pin"}), NewValue(80, Field{"ConfigMap", "top-secret", ".ports.port"}),
	})
	const given = `{kind: ConfigMap, metadata: {name: %s}, ports: [{port: 80}, {port: 81}], count: 123456789,
data: {pin: "1234", same: "1234", url: "db://me:top-secret@host", whole: top-secret, top-secret.txt: a}}`
	const shown = `{kind: ConfigMap, metadata: {name: %s}, ports: [{port: "<-- value not shown (#4)"}, {port: 81}], count: "<-- value not shown (#1)",
data: {pin: "<-- value not shown (#2)", same: "1234", url: "db://me:<value not shown (#3)>@host", whole: "<-- value not shown (#3)", "<value not shown (#3)>.txt": a}}`
	for _, name := range []string{"top-secret", "top-secret-ver-2"} {
		o := resources.New(parse(t, fmt.Sprintf(given, name)))
		require.Equal(t, parse(t, fmt.Sprintf(shown, name)), r.Object(o, Placeholders{}).Object)
		require.Equal(t, parse(t, fmt.Sprintf(given, name)), o.Object, "the original stays")
	}
	other := r.Object(resources.New(parse(t, fmt.Sprintf(given, "other"))), Placeholders{})
	require.Equal(t, "1234", other.Object["data"].(map[string]any)["pin"])
}

func TestFieldsStandInForValuesThatCannotBeRead(t *testing.T) {
	r := New([]Value{{Text: "top-secret"}})
	fields := r.Fields(resources.New(parse(t, `{kind: Job, spec: {template: {env: [{name: A, value: a top-secret}], files: {top-secret: top-secret}}}}`)))
	require.Equal(t, []string{".env.value", ".template.files"}, fields)
	require.Empty(t, r.Fields(resources.New(parse(t, `{apiVersion: v1, kind: Secret, stringData: {a: top-secret}}`))))

	pod := resources.New(parse(t, `{kind: Pod, spec: {env: [{name: A, value: a top-secret}]}}`))
	require.Equal(t, parse(t, `{kind: Pod, spec: {env: [{name: A, value: "<-- value not shown (#1)"}]}}`), New(nil).WithFields(fields).Object(pod, Placeholders{}).Object)
}

func TestChartValues(t *testing.T) {
	r := New([]Value{NewValue("top-secret", Field{}), NewValue(true, Field{Path: ".kind"})})
	require.Equal(t, parse(t, `{a: "<-- value not shown (#1)", kind: "<-- value not shown (#2)", other: true}`),
		r.ChartValues(parse(t, `{a: top-secret, kind: true, other: true}`)))
}

func TestError(t *testing.T) {
	err := New([]Value{{Text: "top-secret"}}).Error(fmt.Errorf("top-secret: %w", io.EOF))
	require.EqualError(t, err, "<value not shown>: EOF")
	require.True(t, errors.Is(err, io.EOF))
	require.Equal(t, io.EOF, New(nil).Error(io.EOF))
}
