package ui

import (
	"errors"
	"io"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// startRollout reports an apply up to where its second step is awaited.
func startRollout(u *UI) (*Progress, clusterapply.Event) {
	steps := samplePlan(diff.SSA).Steps
	waiting := clusterapply.Event{Type: clusterapply.Waiting, Step: steps[1], State: clusterapply.State{Message: "Waiting for 1 unavailable replicas"}}
	p := u.StartProgress("web", len(steps))
	for _, event := range []clusterapply.Event{
		{Type: clusterapply.Applying, Step: steps[0]},
		{Type: clusterapply.Applied, Step: steps[0]},
		{Type: clusterapply.Done, Step: steps[0]},
		{Type: clusterapply.Applying, Step: steps[1]},
		{Type: clusterapply.Retrying, Step: steps[1], Err: errors.New("webhook is down")},
		{Type: clusterapply.Retrying, Step: steps[1], Err: errors.New("webhook is down")},
		{Type: clusterapply.Applied, Step: steps[1]},
		waiting, waiting,
	} {
		p.Event(event)
	}
	return p, waiting
}

func TestPlainProgress(t *testing.T) {
	stdout, _ := capture(t, kappStyle, Options{TTY: true}, func(u *UI) {
		p, waiting := startRollout(u)
		p.Children(waiting, []Child{{configMap("child", nil), clusterapply.State{Status: "ongoing", Message: "Pending"}}})
		p.Event(clusterapply.Event{Type: clusterapply.Done, Step: waiting.Step})
		p.Stop()
	})
	golden(t, "progress.txt", stdout)
}

func TestNoProgressForAnEmptyPlan(t *testing.T) {
	stdout, _ := capture(t, kappStyle, Options{TTY: true}, func(u *UI) { u.StartProgress("web", 0).Stop() })
	assert.Empty(t, stdout)
}

func TestLiveFrame(t *testing.T) {
	capture(t, deployerStyle, Options{TTY: true}, func(u *UI) {
		p, _ := startRollout(u)
		defer p.Stop()
		text := func(s span) string { return s.text }
		assert.Equal(t, []string{
			"[==========          ] 1 of 2 done, 0s",
			"    0s  reconcile deployment/web (apps/v1) namespace: default",
			"        Waiting for 1 unavailable replicas",
		}, lists.Map(p.frame(80, 24), text))
		assert.Equal(t, []string{"1 of 2 done, 0s", "    0s  reconcile …", "        Waiting fo…"}, lists.Map(p.frame(20, 24), text))
		assert.Equal(t, []string{"1 of 2 done, 0s", "        and 1 more"}, lists.Map(p.frame(20, 4), text))
	})
}

func TestStuckHoldsFailedAndUnfinishedWaits(t *testing.T) {
	capture(t, deployerStyle, Options{TTY: true}, func(u *UI) {
		p, waiting := startRollout(u)
		defer p.Stop()
		want := []*resources.Object{waiting.Step.Desired}
		assert.Equal(t, want, p.Stuck())
		p.Event(clusterapply.Event{Type: clusterapply.Failed, Step: waiting.Step})
		assert.Equal(t, want, p.Stuck())
	})
}

func BenchmarkTenThousandSteps(b *testing.B) {
	plan := &app.Plan{Mode: diff.SSA}
	for i := range 10000 {
		change := &diff.Change{Op: diff.Create, Desired: configMap(strconv.Itoa(i), nil)}
		plan.Steps = append(plan.Steps, &clusterapply.Step{Change: change, Wait: clusterapply.Reconcile})
	}
	for b.Loop() {
		u := New(io.Discard, io.Discard, deployerStyle)
		require.NoError(b, u.Plan(plan, View{Table: true}))
		p := u.StartProgress("web", len(plan.Steps))
		for _, step := range plan.Steps {
			for _, event := range []clusterapply.EventType{clusterapply.Applying, clusterapply.Applied, clusterapply.Done} {
				p.Event(clusterapply.Event{Type: event, Step: step})
			}
		}
		p.Stop()
		require.NoError(b, u.Close())
	}
}
