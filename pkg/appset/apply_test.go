package appset

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/diff"
)

var errBroken = errors.New("broken")

// planOf reads "CONTEXT/NAME:NEED,NEED". A context's last digit is its wave, and a leading - makes a removal.
func planOf(text string) *Plan {
	plan, clusters := &Plan{}, map[string]*Cluster{}
	for word := range strings.FieldsSeq(text) {
		word, removes := strings.CutPrefix(word, "-")
		place, needs, _ := strings.Cut(word, ":")
		context, name, _ := strings.Cut(place, "/")
		if clusters[context] == nil {
			clusters[context] = &Cluster{Context: context, Wave: int(context[len(context)-1] - '0'), id: context}
		}
		a := newAppPlan(clusters[context], app.Ref{Name: name}, strings.Split("default/"+strings.ReplaceAll(needs, ",", ",default/"), ","))
		a.Mode, a.Removes = diff.SSA, removes
		plan.Apps = append(plan.Apps, a)
	}
	return plan
}

func placeOf(a *AppPlan) string { return a.Context + "/" + a.App.Name }

func TestAppsAreAppliedInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		apps    string
		deletes bool
		want    string
	}{
		"needs":                {"a1/shop:db,net a1/db:net a1/net", false, "a1/net a1/db a1/shop"},
		"waves":                {"c7/x a1/x b2/x", false, "a1/x b2/x c7/x"},
		"needs within waves":   {"b2/shop:db b2/db a1/shop:db a1/db", false, "a1/db a1/shop b2/db b2/shop"},
		"a removal comes last": {"-a1/old a1/x b2/x", false, "a1/x a1/old b2/x"},
		"a delete is reversed": {"-a1/db -a1/shop:db -b2/db -b2/shop:db", true, "b2/shop b2/db a1/shop a1/db"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planOf(c.apps)
			plan.deletes = c.deletes
			applied := make(chan string, len(plan.Apps))
			_, err := plan.run(t.Context(), ApplyOptions{}, func(a *AppPlan, _ app.ApplyOptions) (app.Result, error) {
				applied <- placeOf(a)
				return app.Result{}, nil
			})
			require.NoError(t, err)
			close(applied)
			var order []string
			for place := range applied {
				order = append(order, place)
			}
			assert.Equal(t, c.want, strings.Join(order, " "))
		})
	}
}

func TestOutcomesOfAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		apps, failing string
		waits         bool
		want          []string
		err           string
	}{
		"dependents are held back": {"a1/db a1/shop:db a1/other", "a1/db", false, []string{"failed", "held by a1/db", "done"}, "app db on a1:\n  broken"},
		"later waves too":          {"a1/x b1/x c2/x", "a1/x b1/x", false, []string{"failed", "failed", "held by a1/x held by b1/x"}, "app x on a1, b1:\n  broken"},
		"nothing is removed":       {"a1/x -a1/old b1/x -b1/old", "a1/x", false, []string{"failed", "held by a1/x", "done", "done"}, "app x on a1:\n  broken"},
		"a status waits for all":   {"a1/x b2/x", "a1/x", true, []string{"failed", "done"}, "app x on a1:\n  broken"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planOf(c.apps)
			plan.waits = c.waits
			outcomes, err := plan.run(t.Context(), ApplyOptions{}, func(a *AppPlan, _ app.ApplyOptions) (app.Result, error) {
				if slices.Contains(strings.Fields(c.failing), placeOf(a)) {
					return app.Result{}, errBroken
				}
				return app.Result{}, nil
			})
			require.ErrorIs(t, err, errBroken)
			assert.EqualError(t, err, c.err)
			for i, o := range outcomes {
				var words []string
				if o.Err != nil {
					words = append(words, "failed")
				} else if o.Started {
					words = append(words, "done")
				}
				for _, by := range o.HeldBackBy {
					words = append(words, "held by "+placeOf(by))
				}
				assert.Equal(t, c.want[i], strings.Join(words, " "), placeOf(o.App))
			}
		})
	}
}

func TestNoAppStartsAfterARefusalOrASignal(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var applied []string
	apply := func(a *AppPlan, _ app.ApplyOptions) (app.Result, error) {
		applied = append(applied, placeOf(a))
		cancel(errBroken)
		return app.Result{}, nil
	}
	_, err := Of(nil, &app.Plan{Mode: diff.SSA, Refusal: errBroken}).run(ctx, ApplyOptions{}, apply)
	require.Equal(t, errBroken, err)
	require.Empty(t, applied)

	outcomes, err := planOf("a1/db a1/shop:db").run(ctx, ApplyOptions{}, apply)
	require.ErrorIs(t, err, errBroken)
	require.Equal(t, []string{"a1/db"}, applied)
	require.Empty(t, outcomes[1].HeldBackBy)
}

func TestTheOptionsOfARunWinOverAnAppsSettings(t *testing.T) {
	for name, c := range map[string]struct {
		plan             *Plan
		own, given, want time.Duration
	}{
		"an app alone":      {Of(nil, &app.Plan{Mode: diff.SSA}), 0, 0, 0},
		"a set's default":   {planOf("a1/x"), 0, 0, defaultLockTimeout},
		"the app's setting": {planOf("a1/x"), time.Minute, 0, time.Minute},
		"the run's option":  {planOf("a1/x"), time.Minute, time.Second, time.Second},
	} {
		c.plan.Apps[0].settings.LockTimeout = c.own
		_, err := c.plan.run(t.Context(), ApplyOptions{App: app.ApplyOptions{LockTimeout: c.given}}, func(_ *AppPlan, options app.ApplyOptions) (app.Result, error) {
			assert.Equal(t, c.want, options.LockTimeout, name)
			return app.Result{}, errBroken
		})
		assert.ErrorIs(t, err, errBroken, name)
		assert.Equal(t, c.plan.alone, err.Error() == "broken", "only a set names the app: %s", name)
	}
}

func TestOneAppAtATimeAsksAboutANewPlan(t *testing.T) {
	plan := planOf("a1/x a1/y b1/x")
	var asking sync.Mutex
	options := app.ApplyOptions{OnReplan: func(*app.Plan) error {
		if !asking.TryLock() {
			return errBroken
		}
		defer asking.Unlock()
		time.Sleep(time.Millisecond)
		return nil
	}}
	outcomes, err := plan.run(t.Context(), ApplyOptions{App: options}, func(a *AppPlan, options app.ApplyOptions) (app.Result, error) {
		return app.Result{}, options.OnReplan(&app.Plan{App: a.App, Unchanged: 7})
	})
	require.NoError(t, err)
	for i, o := range outcomes {
		assert.Equal(t, 7, o.Ran.Unchanged)
		assert.Same(t, o.Ran, plan.Apps[i].Plan)
	}
}

func TestNeedsInACycleAreRefused(t *testing.T) {
	require.ErrorContains(t, planAll(t.Context(), planOf("a1/x:y a1/y:x").Apps, app.PlanOptions{}, nil, nil), "default/x needs itself")
}
