package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func TestFailAfterNeedsOneCauseThatLasts(t *testing.T) {
	steps := []*clusterapply.Step{{Change: &diff.Change{Desired: resources.New(map[string]any{"kind": "Pod"})}}}
	for name, test := range map[string]struct {
		after time.Duration
		// looks are a minute apart.
		looks   []string
		givesUp bool
	}{
		"lasts":       {2 * time.Minute, []string{"Unschedulable", "Unschedulable", "Unschedulable"}, true},
		"too short":   {2 * time.Minute, []string{"Unschedulable", "Unschedulable"}, false},
		"interrupted": {2 * time.Minute, []string{"Unschedulable", "", "Unschedulable", "Unschedulable"}, false},
		"moves on":    {2 * time.Minute, []string{"Unschedulable", "Unschedulable", "ImagePullBackOff"}, false},
		"only slow":   {2 * time.Minute, []string{"ProbeFailed", "ProbeFailed", "ProbeFailed"}, false},
		"no limit":    {0, []string{"Unschedulable", "Unschedulable"}, false},
	} {
		var blocked blockages
		var now time.Time
		for _, reason := range test.looks {
			now = now.Add(time.Minute)
			blocked = blocked.next(steps, [][]inspect.Finding{{{Reason: reason}}}, now)
		}
		if err := (blockLimit{after: test.after}).check(blocked, now); test.givesUp {
			assert.ErrorContains(t, err, "Gave up after 2m0s of Unschedulable", name)
		} else {
			assert.NoError(t, err, name)
		}
	}
}
