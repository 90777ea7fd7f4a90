package app

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func statefulSet(t *testing.T, template, size string) *resources.Object {
	t.Helper()
	return parseObject(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {selector: {matchLabels: {app: db}},
		volumeClaimTemplates: [{metadata: {name: %s}, spec: {resources: {requests: {storage: %s}}}}]}}`, template, size))
}

func TestVolumesThatAPlanMoves(t *testing.T) {
	db := statefulSet(t, "data", "1Gi")
	for name, test := range map[string]struct {
		before, after    *resources.Object
		takenUp, givenUp []string
	}{
		"a new set":          {after: db, takenUp: []string{"data"}},
		"a pruned set":       {before: db, givenUp: []string{"data"}},
		"a larger template":  {before: db, after: statefulSet(t, "data", "2Gi")},
		"a renamed template": {db, statefulSet(t, "disk", "1Gi"), []string{"disk"}, []string{"data"}},
	} {
		templates := func(uses []volumeUse) (all []string) {
			for _, use := range uses {
				all = append(all, use.templates...)
			}
			return all
		}
		steps := []*clusterapply.Step{{Change: diff.Compare(test.before, test.after)}}
		require.Equal(t, test.takenUp, templates(volumesTakenUp(steps)), name)
		require.Equal(t, test.givenUp, templates(volumesGivenUp(steps)), name)
	}
}

func TestOnlyARollbackKeepsAGrownClaim(t *testing.T) {
	for _, test := range []struct {
		action         hooks.Action
		manifest, want string
	}{{hooks.Rollback, "1Gi", "2Gi"}, {hooks.Rollback, "3Gi", "3Gi"}, {"", "1Gi", "1Gi"}} {
		sc := offlineScope(t, statefulSet(t, "data", "2Gi"))
		sc.request.action = test.action
		set := &desiredSet{objects: []*resources.Object{statefulSet(t, "data", test.manifest)}}
		size := func(set *desiredSet) string {
			return manifest.RequestedStorage(manifest.ClaimTemplates(set.objects[0])["data"]).String()
		}
		require.Equal(t, test.want, size(keepClaimSizes(sc, set)))
		require.Equal(t, test.manifest, size(set), "a stage leaves its input as it is")
	}
}
