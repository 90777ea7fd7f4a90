package clusterapply_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func TestEventsOfOneStep(t *testing.T) {
	for name, test := range map[string]struct {
		options     clusterapply.Options
		events, err string
	}{
		"quick":    {events: "applying applied done:ok"},
		"slow":     {events: "applying applied waiting:ongoing done:ok"},
		"guarded":  {events: "applying retrying applied done:ok"},
		"denied":   {events: "applying failed", err: "denied the request"},
		"failing":  {events: "applying applied failed:fail", err: "Finished unsuccessfully (Failed with reason Done"},
		"vanished": {events: "applying applied waiting:ongoing failed:fail", err: "it was deleted"},
		"stuck":    {options: clusterapply.Options{ObjectTimeout: time.Millisecond}, events: "applying applied waiting:ongoing failed", err: "Resource timed out waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, events := newServer(t), ""
			test.options.OnEvent = func(e clusterapply.Event) {
				if events += " " + string(e.Type); e.State.Status != "" {
					events += ":" + e.State.Status
				}
			}
			err := s.apply(t, test.options, steps{s.creating(t, "Job/"+name)})
			assert.Equal(t, " "+test.events, events)
			if test.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.err)
			}
		})
	}
}

func TestAFailureHoldsBackWhatFollows(t *testing.T) {
	for _, name := range []string{"denied", "failing"} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			all := append(inStages(s.creating(t, "Job/first"), s.creating(t, "Job/"+name), s.creating(t, "Job/next")), s.pruning())
			all[3].Stage = all[2].Stage
			failure, failed := errors.AsType[*clusterapply.Failure](s.apply(t, clusterapply.Options{}, all))
			require.True(t, failed)
			assert.Equal(t, all[:1], failure.Done)
			require.Len(t, failure.Failed, 1)
			assert.Same(t, all[1], failure.Failed[0].Step)
			assert.Equal(t, all[2:], failure.NotStarted)
			assert.ErrorContains(t, failure, "held back: delete configmap/old")
			assert.Contains(t, s.objects, "old")
			assert.NotContains(t, s.objects, "next")
		})
	}
}

func TestGoingOnAfterAFailure(t *testing.T) {
	for name, test := range map[string]struct {
		fails   string
		options clusterapply.Options
		goesOn  bool
	}{
		"by default":           {fails: "failing"},
		"after a wait":         {"failing", clusterapply.Options{ContinueOnWaitError: true}, true},
		"after a write":        {"denied", clusterapply.Options{ContinueOnApplyError: true}, true},
		"only after the other": {fails: "denied", options: clusterapply.Options{ContinueOnWaitError: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			// The Job "stuck" holds up "next" until the failure has been reported.
			all := steps{s.creating(t, "Job/"+test.fails), s.creating(t, "Job/stuck"), s.creating(t, "Job/next"), s.pruning()}
			test.options.OnEvent = func(e clusterapply.Event) {
				if e.Type == clusterapply.Failed {
					s.mu.Lock()
					defer s.mu.Unlock()
					s.store(finished(s.objects["stuck"], "Complete"))
				}
			}
			err := s.apply(t, test.options, all,
				clusterapply.Dependency{First: all[1:2], Then: all[:1], OnlyWritten: true}, clusterapply.Dependency{First: all[1:2], Then: all[2:3]})
			require.ErrorContains(t, err, "job/"+test.fails)
			assert.Equal(t, test.goesOn, s.objects["next"] != nil)
			assert.Contains(t, s.objects, "old", "no failure is followed by a prune")
		})
	}
}

func TestAnAbortLeavesAStepUnfinished(t *testing.T) {
	s, abort, cause := newServer(t), make(chan error, 1), errors.New("the lock was lost")
	all := steps{s.creating(t, "Job/stuck")}
	err := s.apply(t, clusterapply.Options{Abort: abort, OnEvent: func(e clusterapply.Event) {
		if e.Type == clusterapply.Waiting {
			abort <- cause
		}
	}}, all)
	require.ErrorIs(t, err, cause)
	failure, _ := errors.AsType[*clusterapply.Failure](err)
	assert.Equal(t, all, failure.Unfinished)
	assert.Empty(t, failure.Failed)
}

func TestATimeoutNamesWhatIsAwaited(t *testing.T) {
	s := newServer(t)
	err := s.apply(t, clusterapply.Options{WaitTimeout: 10 * time.Millisecond}, steps{s.creating(t, "Job/stuck")})
	assert.EqualError(t, err, "Timed out waiting after 10ms for resources: [job/stuck (batch/v1) namespace: shop]")
}

func TestADeleteChecksItsObjectAgain(t *testing.T) {
	for name, test := range map[string]struct {
		// since changes the object after the plan was made.
		since          func(*resources.Object)
		spare, deleted bool
		err            string
	}{
		"unchanged":         {deleted: true},
		"edited":            {since: func(o *resources.Object) { o.Object["data"] = map[string]any{"a": "b"} }, deleted: true},
		"adopted":           {since: func(o *resources.Object) { o.SetLabels(map[string]string{"owner": "billing"}) }},
		"made again":        {since: func(o *resources.Object) { o.SetUID("another") }},
		"protected":         {since: func(o *resources.Object) { o.SetAnnotations(map[string]string{names.Protect: ""}) }, err: "it is now annotated"},
		"in use once again": {spare: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			step := s.pruning()
			if test.since != nil {
				test.since(s.store(s.objects["old"]))
			}
			err := s.apply(t, clusterapply.Options{
				Selector: labels.SelectorFromSet(labels.Set{"owner": "shop"}),
				Spare:    func(context.Context, *resources.Object) (bool, error) { return test.spare, nil },
			}, steps{step})
			if test.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.err)
			}
			assert.Equal(t, test.deleted, s.objects["old"] == nil)
		})
	}
}

func TestAnOrphanLosesOnlyTheAppsLabel(t *testing.T) {
	s := newServer(t)
	options := clusterapply.Options{Selector: labels.SelectorFromSet(labels.Set{"owner": "shop"})}
	require.NoError(t, s.apply(t, options, steps{s.pruning(names.DeleteStrategy, string(diff.Orphan))}))
	assert.Equal(t, map[string]string{names.OrphanedLabel: ""}, s.objects["old"].GetLabels())
}

func TestAWriteThatMeetsAChangedObject(t *testing.T) {
	for name, test := range map[string]struct{ since, stored, err string }{
		"in nothing that it writes": {since: "old", stored: "new"},
		"in a value that it writes": {since: "theirs", stored: "theirs", err: "approved diff no longer matches"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			holding := func(value string) *resources.Object {
				o := object("ConfigMap/settings")
				o.Object["data"] = map[string]any{"key": value}
				return o
			}
			s.store(holding("old"))
			change, err := s.factory.Diff(t.Context(), holding("new"))
			require.NoError(t, err)
			s.store(s.objects["settings"]).Object["data"] = holding(test.since).Object["data"]

			if err = s.apply(t, clusterapply.Options{}, steps{{Change: change}}); test.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.err)
			}
			assert.Equal(t, holding(test.stored).Object["data"], s.objects["settings"].Object["data"])
		})
	}
}

func TestDeletePoliciesOfHooks(t *testing.T) {
	for name, test := range map[string]struct {
		second          string
		deleteOnFailure bool
		want            []string
	}{
		"both succeed":         {"second", true, []string{"POST first", "POST second", "DELETE first"}},
		"a failed one stays":   {"failing", false, []string{"POST first", "POST failing", "DELETE first"}},
		"a failed one goes":    {"failing", true, []string{"POST first", "POST failing", "DELETE failing", "DELETE first"}},
		"one is never written": {"denied", true, []string{"POST first"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			first, second := s.creating(t, "Job/first"), s.creating(t, "Job/"+test.second)
			first.Hook, second.Hook, second.DeleteOnFailure = true, true, test.deleteOnFailure
			removal := &clusterapply.Step{Change: s.factory.Delete(first.Desired, false), Hook: true, Removes: first}
			err := s.apply(t, clusterapply.Options{}, inStages(first, second, removal))
			if test.second == "second" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "job/"+test.second)
			}
			assert.Equal(t, test.want, s.log)
		})
	}
}
