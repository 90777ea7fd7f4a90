package redact

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/resources"
)

func TestCheckObject(t *testing.T) {
	const encrypted = "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"
	const withMAC = `a: "` + encrypted + `", sops: {mac: "` + encrypted + `"}`
	for text, want := range map[string]string{
		`{kind: Pod, env: [{value: a}, {value: "<-- value not shown (#12)"}]}`: ".env[1].value is a mask",
		`{kind: ConfigMap, data: {url: "db://me:<value not shown>@db"}}`:       ".data.url is a mask",
		`{kind: ConfigMap, data: {"<value not shown (#1)>.txt": a}}`:           ".txt is a mask",
		`{kind: ConfigMap, data: {a: "(value not shown)"}}`:                    ".data.a is a mask",
		`{kind: ConfigMap, binaryData: {a: ` + b64(Mask{}.String()) + `}}`:     ".binaryData.a is a mask",
		`{kind: ConfigMap, data: {a: "x=` + encrypted + `"}}`:                  ".data.a is still encrypted",
		`{kind: Secret, ` + withMAC + `}`:                                      ".a is still encrypted",
		`{kind: SopsSecret, ` + withMAC + `}`:                                  "",
		`{kind: App, spec: {` + withMAC + `}}`:                                 "",
		`{kind: ConfigMap, data: {file: '{` + withMAC + `}'}}`:                 "",
		`{kind: ConfigMap, data: {help: "the value not shown here"}}`:          "",
	} {
		if err := CheckObject(resources.New(parse(t, text))); want == "" {
			require.NoError(t, err, text)
		} else {
			require.ErrorContains(t, err, want, text)
		}
	}
}

func TestMergeLetsAFieldBecomePublic(t *testing.T) {
	field := Value{Text: "x", Derived: true, Sole: true}
	word := Value{Text: "postgres", Traced: true}
	require.Equal(t, []Value{field}, Merge([]Value{field}, []Value{field}))
	require.Equal(t, []Value{{Text: "x", Derived: true}, word}, Merge([]Value{field, {Text: "postgres"}}, []Value{word}))
}

func TestCopied(t *testing.T) {
	secret := resources.New(parse(t, `{apiVersion: v1, kind: Secret, stringData: {a: Xk3f9Qpa77, b: q7Z, c: postgres, d: "5432"}}`))
	pod := resources.New(parse(t, `{kind: Pod, spec: {image: "postgres:16", port: 5432, long: Xk3f9Qpa77, short: "pin=q7Z"}}`))
	values := Copied([]*resources.Object{secret, pod}, map[string]any{"port": 5432.0}, nil)
	require.Equal(t, []string{".spec.long", ".spec.short"}, New(values).Fields(pod))
}

func TestShortValuesAndNumbersInAnImportAreMasked(t *testing.T) {
	for spec, want := range map[string]string{
		`env: [{name: A, value: "840172"}]`:           "840172",
		`env: [{name: A, value: xKqTb}]`:              "xKqTb",
		`env: [{name: DB_PASSWORD, value: abcd}]`:     "abcd",
		`args: [--port=5432, --pin=4711]`:             "4711",
		`args: [--user, ada, --token, ABCDEF]`:        "ABCDEF",
		`args: ["pg://ada:q7z@db:5432"]`:              "q7z",
		`args: ['{"secret": "12ab", "size": "1Gi"}']`: "12ab",

		`env: [{name: PASSWORD_FILE, value: /run/db}, {name: ALLOW_EMPTY_PASSWORD, value: "yes"}, {name: MEMORY, value: 512Mi}]`: "",
	} {
		pod := resources.New(parse(t, `{kind: Pod, spec: {`+spec+`}}`))
		masked := ""
		for _, value := range Copied([]*resources.Object{pod}, nil, nil) {
			masked += value.Text
		}
		require.Equal(t, want, masked, spec)
	}
}

func TestWhatLooksRandomInAnImportIsMasked(t *testing.T) {
	for word, masked := range map[string]bool{
		"kPnHEW0M6piS1wHA": true, "25b5d596fb9ea9809de1": true, "SGFZczc0eQ": true,
		"IfNotPresent": false, "maxConnections": false, "PLAINTEXT": false, "sha256sum": false, "Gi7eNx1Y2z": false,
	} {
		pod := resources.New(parse(t, `{kind: Pod, spec: {args: [-v, --token=`+word+`]}}`))
		values := Copied([]*resources.Object{pod}, map[string]any{"id": "Gi7eNx1Y2z"}, nil)
		require.Equal(t, masked, len(New(values).Fields(pod)) > 0, word)
	}
}
