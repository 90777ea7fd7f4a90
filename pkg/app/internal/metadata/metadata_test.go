package metadata

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

func parse(t *testing.T, text string) *resources.Object {
	t.Helper()
	var content map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &content))
	return resources.New(content)
}

func TestAssociation(t *testing.T) {
	assert.Equal(t, "v1.0dd8107ed9d4697c5ec5550d678b9ccc", Association(resources.Key{Namespace: "default", Kind: "ConfigMap", Name: "cm"}))
}

func TestBaseKey(t *testing.T) {
	for name, want := range map[string]struct {
		base    string
		version int
	}{
		"a": {"a", 0}, "a-ver-12": {"a", 12}, "a-ver-1-ver-2": {"a-ver-1", 2}, "a-ver-x": {"a-ver-x", 0}, "a-ver-0": {"a-ver-0", 0},
	} {
		base, version := manifest.BaseKey(resources.Key{Name: name})
		assert.Equal(t, want.base, base.Name)
		assert.Equal(t, want.version, version, name)
	}
}

func TestCheckAnnotations(t *testing.T) {
	for annotation, want := range map[string]string{
		"kapp.k14s.io/update-strategy: skip":  "",
		"kapp.k14s.io/of-a-later-version: a":  "",
		"kapp.k14s.io/update-strategy: never": `unknown value "never"`,
		"kapp.k14s.io/nonce: a":               "must be empty",
		"kapp.k14s.io/num-versions: '0'":      "at least 1",
		"kapp.k14s.io/renew-duration: 1 day":  "unknown unit",
		"deployer/protected: ''":              "unknown annotation",
	} {
		err := CheckAnnotations(parse(t, "metadata: {annotations: {"+annotation+"}}"), nil)
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestServicesKeepTheirPods(t *testing.T) {
	// Each value is that of the app's label; "-" stands for no live object.
	for name, test := range map[string]struct {
		scoped                               bool
		pods, livePods, service, liveService string
		wantPods, wantService                string
	}{
		"new and scoped":               {true, "new", "-", "new", "-", "new", "new"},
		"adopted from another tool":    {true, "new", "", "new", "", "", ""},
		"adopted from a scoped app":    {true, "new", "old", "new", "old", "old", "old"},
		"adopted by an unscoped app":   {false, "", "old", "", "old", "old", "old"},
		"new Service, adopted pods":    {true, "new", "old", "new", "-", "old", ""},
		"adopted Service, new pods":    {false, "", "-", "", "old", "", ""},
		"Service opts out":             {true, "new", "new", "", "new", "new", ""},
		"label that the author writes": {false, "a", "b", "c", "d", "a", "c"},
	} {
		labels := func(value string) string {
			if value == "" {
				return "{name: web}"
			}
			return "{name: web, owner: " + value + "}"
		}
		build := func(kind, value string) *resources.Object {
			switch {
			case value == "-":
				return nil
			case kind == "Service":
				return parse(t, "{apiVersion: v1, kind: Service, spec: {selector: "+labels(value)+"}}")
			}
			return parse(t, "{apiVersion: apps/v1, kind: Deployment, spec: {template: {metadata: {labels: "+labels(value)+"}}}}")
		}
		deployment, service := build("Deployment", test.pods), build("Service", test.service)
		live := map[*resources.Object]*resources.Object{deployment: build("Deployment", test.livePods), service: build("Service", test.liveService)}
		Labelling{Key: "owner", Scoped: test.scoped}.KeepAllLiveLabels([]*resources.Object{service, deployment}, func(o *resources.Object) *resources.Object { return live[o] })
		assert.Equal(t, test.wantPods, manifest.String(deployment.Object, "spec", "template", "metadata", "labels", "owner"), name)
		assert.Equal(t, test.wantService, manifest.String(service.Object, "spec", "selector", "owner"), name)
	}
}
