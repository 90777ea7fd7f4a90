package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAdoptionKeepsSecretValuesUnlessTold(t *testing.T) {
	e := New(t)
	e.Create("helm", Secret("db", "password", "first-password", "user", "shop"))
	rendered := Secret("db", "password", "other-password", "user", "shop", "added", "1")
	version := e.ResourceVersion("secret/db")
	refusal := e.DeployFails(rendered, "--adopt")
	assert.Contains(t, refusal.Stderr, "secret/db (v1) namespace: "+e.NS+": password\n")
	assert.NotContains(t, refusal.Output(), "-password")
	assert.Equal(t, version, e.ResourceVersion("secret/db"))

	kept := e.Field("secret/db", ".data.password")
	e.Deploy(rendered.Annotate("deployer/create-only-fields", ".data"), "--adopt")
	assert.Equal(t, kept, e.Field("secret/db", ".data.password"))

	other := e.WithApp("other")
	assert.Contains(t, other.DeployFails(rendered, "--adopt-from", e.App).Stderr, "--dangerous-allow-secret-changes")
	other.Deploy(rendered, "--adopt-from", e.App, "--dangerous-allow-secret-changes", "--ssa-force")
	assert.NotEqual(t, kept, e.Field("secret/db", ".data.password"))

	e.Create("helm", Secret("kapps", "password", "first-password"))
	e.WithApp("kapp").AsKapp().Deploy(Secret("kapps", "password", "other-password"))
}

func TestAPipeAfterAnImportKeepsSecretValuesUnlessTold(t *testing.T) {
	e := NewPlain(t)
	e.Helm("install", e.App, e.Chart(Secret("db", "password", "first-password")))
	e.Run("import", "-a", e.App, "-y")
	assert.Contains(t, e.DeployFails(Secret("db", "password", "second-password")).Stderr, "--dangerous-allow-secret-changes")
	e.Deploy(Secret("db", "password", "second-password"), "--dangerous-allow-secret-changes")
	e.Deploy(Secret("db", "password", "third-password"))
}
