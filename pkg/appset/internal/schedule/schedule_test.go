package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tasksOf reads "CLUSTER/NAME:NEED,NEED". A cluster's last digit is its wave, and a leading - makes a removal.
func tasksOf(text string) (tasks []Task, names []string) {
	for word := range strings.FieldsSeq(text) {
		word, removes := strings.CutPrefix(word, "-")
		id, needs, _ := strings.Cut(word, ":")
		cluster, name, _ := strings.Cut(id, "/")
		tasks = append(tasks, Task{Cluster: cluster, Name: name, Wave: int(cluster[len(cluster)-1] - '0'), Needs: strings.Split(needs, ","), Removes: removes})
		names = append(names, id)
	}
	return tasks, names
}

func pick(names []string, indexes []int) string {
	var picked []string
	for _, i := range indexes {
		picked = append(picked, names[i])
	}
	return strings.Join(picked, " ")
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct {
		tasks   string
		reverse bool
		// before lists what each task follows.
		before []string
	}{
		"needs":                     {"a1/shop:db,net a1/db:net a1/net a1/other", false, []string{"a1/db a1/net", "a1/net", "", ""}},
		"a need without a task":     {"a1/shop:db,net a1/net", false, []string{"a1/net", ""}},
		"needs stay on one cluster": {"a1/shop:db a1/db b1/shop:db b1/db", false, []string{"a1/db", "", "b1/db", ""}},
		"waves with a gap":          {"a1/x b5/x c5/x d9/x", false, []string{"", "a1/x", "a1/x", "a1/x b5/x c5/x"}},
		"a removal comes last":      {"-a1/old a1/x b1/x c2/x", false, []string{"a1/x", "", "", "a1/old a1/x b1/x"}},
		"a delete is reversed":      {"-a1/shop:db -a1/db -b2/shop:db -b2/db", true, []string{"b2/shop b2/db", "a1/shop b2/shop b2/db", "", "b2/shop"}},
		"stored needs in a cycle":   {"-a1/x:y -a1/y:z -a1/z:x", false, []string{"a1/z", "a1/x a1/z", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			tasks, names := tasksOf(c.tasks)
			g := ByWaves(tasks, c.reverse)
			for i := range tasks {
				assert.Equal(t, c.before[i], pick(names, g.Before(i)), "before %s", names[i])
			}
		})
	}
}

func TestAFailureHoldsBackOnlyWhatFollows(t *testing.T) {
	for name, c := range map[string]struct {
		tasks, failing, started string
		blockers                map[string]string
	}{
		"dependents":  {"a1/net a1/db:net a1/shop:db,net a1/other", "a1/net", "a1/net a1/other", map[string]string{"a1/db": "a1/net", "a1/shop": "a1/net"}},
		"later waves": {"a1/x a1/y b1/x c2/x d3/x", "a1/x b1/x", "a1/x a1/y b1/x", map[string]string{"c2/x": "a1/x b1/x", "d3/x": "a1/x b1/x"}},
		"removals":    {"a1/x -a1/old b1/x -b1/old", "a1/x", "a1/x b1/x b1/old", map[string]string{"a1/old": "a1/x"}},
	} {
		t.Run(name, func(t *testing.T) {
			tasks, names := tasksOf(c.tasks)
			var started []int
			blockers := map[string]string{}
			for i, outcome := range ByWaves(tasks, false).Run(t.Context(), func(i int) error {
				if slices.Contains(strings.Fields(c.failing), names[i]) {
					return errors.New("failed")
				}
				return nil
			}) {
				if outcome.Started {
					started = append(started, i)
				} else {
					blockers[names[i]] = pick(names, outcome.Blockers)
				}
			}
			assert.Equal(t, c.started, pick(names, started))
			assert.Equal(t, c.blockers, blockers)
		})
	}
}

func TestATaskWaitsForNothingButItsNeeds(t *testing.T) {
	tasks, names := tasksOf("a1/slow a1/db a1/shop:db")
	shopRan := make(chan struct{})
	var mu sync.Mutex
	var ended []int
	ByNeeds(tasks).Run(t.Context(), func(i int) error {
		if names[i] == "a1/slow" {
			<-shopRan
		}
		mu.Lock()
		defer mu.Unlock()
		if ended = append(ended, i); names[i] == "a1/shop" {
			close(shopRan)
		}
		return nil
	})
	require.Equal(t, "a1/db a1/shop a1/slow", pick(names, ended))
}

func TestNothingStartsAfterASignal(t *testing.T) {
	tasks, _ := tasksOf("a1/db a1/shop:db")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcomes := ByNeeds(tasks).Run(ctx, func(int) error {
		cancel()
		return nil
	})
	require.Equal(t, []Outcome{{Started: true}, {}}, outcomes)
}
