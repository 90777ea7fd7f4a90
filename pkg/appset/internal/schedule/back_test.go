package schedule

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOrderOfARollback(t *testing.T) {
	needsDB := []string{"db"}
	for name, test := range map[string]struct {
		db, web Task
		want    Graph
	}{
		"a dependent goes first":         {Task{}, Task{Needs: needsDB}, Graph{{1}, nil}},
		"and so does its removal":        {Task{}, Task{Needs: needsDB, Removes: true}, Graph{{1}, nil}},
		"unless it hands objects back":   {Task{}, Task{Needs: needsDB, Removes: true, HandsOver: true}, Graph{nil, {0}}},
		"another removal comes last":     {Task{}, Task{Removes: true}, Graph{nil, {0}}},
		"a need is installed first":      {Task{Installs: true}, Task{Needs: needsDB}, Graph{nil, {0}}},
		"an install follows its needs":   {Task{}, Task{Needs: needsDB, Installs: true}, Graph{nil, {0}}},
		"a cycle is broken":              {Task{Needs: []string{"web"}}, Task{Needs: needsDB}, Graph{nil, {0}}},
		"another cluster is independent": {Task{Cluster: "other"}, Task{Needs: needsDB}, Graph{nil, nil}},
	} {
		test.db.Name, test.db.Back, test.web.Name, test.web.Back = "db", true, "web", true
		require.Equal(t, test.want, ByNeeds([]Task{test.db, test.web}), name)
	}
}
