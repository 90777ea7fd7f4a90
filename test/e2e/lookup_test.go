package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deployer/deployer/internal/testcluster"
)

func TestAFirstDeployFindsItsNamesAmongManyOthers(t *testing.T) {
	e := NewPlain(t)
	numbered := func(prefix string, count int) (m Manifest) {
		for i := range count {
			m += ConfigMap(fmt.Sprint(prefix, i))
		}
		return m
	}
	// The one name that is taken comes after all the others in a list.
	e.Create("test", numbered("other-", 60)+ConfigMap("web-0"))
	unselectedLists := func(count int) testcluster.Requests {
		return e.Record(func() {
			assert.Regexp(t, `configmap/web-0 .* already exists and belongs to no app`, e.DeployFails(numbered("web-", count)).Stderr)
		}).Verb("list").To("configmaps").Where(func(r testcluster.Request) bool { return !strings.Contains(r.URI, "labelSelector") })
	}
	assert.Empty(t, unselectedLists(6), "a few names are read one by one")
	for count, limit := range map[int]string{10: "limit=50", 20: "limit=100"} {
		if lists := unselectedLists(count); assert.Len(t, lists, 1) {
			assert.Contains(t, lists[0].URI, limit)
		}
	}
}
