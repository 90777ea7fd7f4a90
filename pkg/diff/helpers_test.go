package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// web returns the app's Deployment with the fields of a spec, and annotations as pairs.
func web(spec string, annotations ...string) *resources.Object {
	const text = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, labels: {owner: shop}}, spec: {%s}}"
	o := must(resources.Parse("web.yml", fmt.Appendf(nil, text, spec)))[0]
	for i := 0; i < len(annotations); i += 2 {
		manifest.SetAnnotation(o, annotations[i], annotations[i+1])
	}
	return o
}

func (s *server) factory(options diff.Options) *diff.Factory {
	options.LabelKey, options.LabelValue = "owner", "shop"
	return diff.NewFactory(s.conn, options)
}

func (s *server) live(t *testing.T) *resources.Object {
	t.Helper()
	live, err := s.client.Get(t.Context(), cluster.RefTo(web("")))
	require.NoError(t, err)
	return live
}

// plan also checks that planning writes nothing.
func (s *server) plan(t *testing.T, options diff.Options, desired *resources.Object) *diff.Change {
	t.Helper()
	writes := s.writes
	change, err := s.factory(options).Diff(t.Context(), desired)
	require.NoError(t, err)
	require.Equal(t, writes, s.writes, "a plan has written")
	return change
}

// send carries out a change as package clusterapply does, and returns its digest.
func (s *server) send(t *testing.T, change *diff.Change) string {
	t.Helper()
	if change.Requests() == nil {
		return change.Digest(t.Context(), nil)
	}
	stored, err := change.Requests().Send(t.Context(), s.client)
	require.NoError(t, err)
	patch, err := change.ReleaseFields(t.Context(), stored)
	require.NoError(t, err)
	if patch != nil {
		_, err = patch.Send(t.Context(), s.client, "deployer")
		require.NoError(t, err)
	}
	return change.Digest(t.Context(), stored)
}

func (s *server) deploy(t *testing.T, mode diff.Mode, desired *resources.Object) string {
	t.Helper()
	return s.send(t, s.plan(t, diff.Options{Mode: mode}, desired))
}

// edit sends a merge patch as another manager. An empty one does nothing.
func (s *server) edit(t *testing.T, manager, patch string) {
	t.Helper()
	if patch == "" {
		return
	}
	var content map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(patch), &content))
	_, err := s.client.Merge(t.Context(), cluster.RefTo(web("")), content, cluster.Write{Manager: manager})
	require.NoError(t, err)
}

// requireSpec checks the whole spec that the server holds.
func (s *server) requireSpec(t *testing.T, spec string) {
	t.Helper()
	require.Equal(t, web(spec).Object["spec"], s.live(t).Object["spec"])
}

// describe returns a change's operation and the fields that its diff shows, as in "update .spec.replicas".
func describe(c *diff.Change) string {
	words := []string{string(c.Op)}
	if c.Op == diff.Update {
		for _, path := range fields.Changed(c.Before.Object, c.After.Object) {
			words = append(words, path.String())
		}
	}
	return strings.Join(words, " ")
}

func describeConflicts(c *diff.Change) (lines []string) {
	for _, conflict := range c.Conflicts {
		lines = append(lines, fmt.Sprintf("%s of %s, forced: %t", conflict.Field, strings.Join(conflict.Managers, " and "), conflict.Forced))
	}
	return lines
}
