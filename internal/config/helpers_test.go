package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	kappHeader = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"
	ownHeader  = "apiVersion: deployer/v1\nkind: Config\n"
	matchAll   = "resourceMatchers: [{allMatcher: {}}]"
)

// object makes an object named x from "apiVersion Kind" and the inside of a YAML flow map.
func object(t testing.TB, kind, fields string) *resources.Object {
	t.Helper()
	content := map[string]any{}
	require.NoError(t, yaml.Unmarshal([]byte("{"+fields+"}"), &content))
	content["apiVersion"], content["kind"], _ = strings.Cut(kind, " ")
	if metadata := manifest.EnsureMap(content, "metadata"); metadata["name"] == nil {
		metadata["name"] = "x"
	}
	return resources.New(content)
}

func parse(t testing.TB, text string) []*resources.Object {
	t.Helper()
	objects, err := resources.Parse("app.yml", []byte(text))
	require.NoError(t, err)
	return objects
}

// with returns the built-in rules plus those of one document.
func with(t testing.TB, body string) *Config {
	t.Helper()
	cfg, _, err := Extract(parse(t, ownHeader+body), func(err error) { t.Errorf("warning: %v", err) })
	require.NoError(t, err)
	return cfg
}
