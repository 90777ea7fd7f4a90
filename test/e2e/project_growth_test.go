package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A list of all apps, or of all their objects, must not be sent for each app that leaves.
func TestAppsThatLeaveShareTheListsOfTheirNeighbours(t *testing.T) {
	e := withMainContext(NewSSA(t))
	listsOfAll := func(count int) int64 {
		apps := []string{"stays"}
		for i := range count {
			apps = append(apps, fmt.Sprint("app", i))
			e.File(fmt.Sprint("app", i, ".yaml"), ConfigMap(fmt.Sprint("object", i)))
		}
		e.File("stays.yaml", ConfigMap("stays1", "state", "before"))
		writeProject(e, apps...)
		e.Run(deployProject...)
		e.File("stays.yaml", ConfigMap("stays1", "state", "after"))
		writeProject(e, "stays")
		var lists atomic.Int64
		withMainContext(e.Proxy(func(c *Call) {
			selector := c.URL.Query().Get("labelSelector")
			if c.Method == http.MethodGet && (selector == "kapp.k14s.io/is-app" || selector == "kapp.k14s.io/app" || selector == "" && strings.HasSuffix(c.URL.Path, "claims")) {
				lists.Add(1)
			}
		})).Run(deployProject...)
		return lists.Load()
	}
	require.Equal(t, listsOfAll(2), listsOfAll(5))
}
