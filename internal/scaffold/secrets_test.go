package scaffold

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

func TestSecretValuesAreLeftOut(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	secret := resources.New(map[string]any{"kind": "Secret", "stringData": map[string]any{"config": "key: |\n    first line\n    second line\npin: 4711\n"}, "data": map[string]any{
		"password": encode("hunter2"), "url": encode("db://me:p%40ss+word@host"), "docker": encode(`{"auth":"` + encode("user:in-auth") + `"}`), "raw": "cmF3LXZhbHVl",
	}})
	var values map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`
auth: {password: hunter2, escaped: p@ss word, enabled: true}
registry: {password: in-auth}
encoded: cmF3LXZhbHVl
key: "first line\nsecond line\n"
pin: 4711
users: [{name: a, password: hunter2}]
fromSOPS: {token: nowhere-else, short: 7}
stays: {replicas: 7, short: un, empty: "", none: {}, list: [a]}`), &values))

	f := newSecretFilter([]*resources.Object{secret}, []redact.Value{{Text: "nowhere-else"}, {Text: "7", Field: redact.Field{Path: ".fromSOPS.short"}}})
	kept, _ := f.filter(values, nil)
	assert.Equal(t, map[string]any{"auth": map[string]any{"enabled": true}, "stays": values["stays"]}, kept)
	assert.Equal(t, []string{"auth.escaped", "auth.password", "encoded", "fromSOPS.short", "fromSOPS.token", "key", "pin", "registry.password", "users"}, f.leftOut)
}
