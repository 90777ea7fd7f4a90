package ui

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/ui/textdiff"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func creation(name string) *clusterapply.Step {
	return &clusterapply.Step{Change: &diff.Change{Op: diff.Create, Desired: configMap(name, nil)}, Wait: clusterapply.Reconcile}
}

// roundsOf plays events such as "applied a" on the steps a, b and c, of which c waits for a through a group.
func roundsOf(t *testing.T, events string) string {
	t.Helper()
	stdout, _ := capture(t, kappStyle, Options{TTY: true}, func(u *UI) {
		steps := []*clusterapply.Step{creation("a"), creation("b"), creation("c")}
		p := u.StartProgress("web", len(steps))
		defer p.Stop()
		p.InRounds(steps, [][]int{{3}, nil, nil, {2}})
		for event := range strings.SplitSeq(events, ", ") {
			if kind, name, found := strings.Cut(event, " "); found {
				p.Event(clusterapply.Event{Type: clusterapply.EventType(kind), Step: steps[name[0]-'a'], Err: errors.New("no")})
				continue
			}
			u.mu.Lock()
			u.now = func() time.Time { return testTime.Add(roundPatience) }
			p.tick()
			u.mu.Unlock()
		}
	})
	noise := regexp.MustCompile(`\d+:\d+:\d+PM: |---- | ----| changes| done|reconcile |configmap/| \(v1\).*`)
	return strings.ReplaceAll(strings.TrimSpace(noise.ReplaceAllString(stdout, "")), "\n", "; ")
}

func TestRounds(t *testing.T) {
	const (
		first = "applying 2 [0/3]; create a; create b; waiting on 2 [0/3]; "
		end   = "; applying complete [3/3]; waiting complete [3/3]"
		whole = first + "ok: a; ok: b; applying 1 [2/3]; create c; waiting on 1 [2/3]; ok: c" + end
	)
	for name, test := range map[string]struct{ events, want string }{
		"in step":               {"applying a, applying b, applied a, applied b, done a, done b, applying c, applied c, done c", whole},
		"one branch runs ahead": {"applying a, applied a, done a, applying c, applied c, done c, applying b, applied b, done b", whole},
		"a wait outlasts its round": {
			"applied a, applied b, done a, waiting b, applied c, done c, done b",
			first + "ok: a; ongoing: b; applying 1 [2/3]; create c; waiting on 2 [1/3]; ok: c; waiting on 1 [2/3]; ok: b" + end,
		},
		"a wait rule unblocks": {
			"applied a, applied b, waiting a, done b, applied c, done c, done a",
			first + "ongoing: a; ok: b; applying 1 [2/3]; create c; waiting on 2 [1/3]; ok: c; waiting on 1 [2/3]; ok: a" + end,
		},
		"a write is retried, then fails": {
			"applied a, retrying b, waiting a, retrying b, failed b",
			"applying 2 [0/3]; create a; create b;  ^ Retryable error: no; waiting on 1 [0/3]; ongoing: a; applying 1 [1/3]; create b",
		},
		"a slow write holds nothing back for long": {
			"applying b, applied a, done a, pause, applied c, applied b, done b, done c",
			"applying 2 [0/3]; create a; waiting on 1 [0/3]; ok: a; applying 2 [1/3]; create c; create b; waiting on 2 [1/3]; ok: b; ok: c" + end,
		},
		"a failure is shown though its round never ends": {"applied a, failed a", "applying 2 [0/3]; create a; waiting on 1 [0/3]; fail: a"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, roundsOf(t, test.events)) })
	}
}

func TestKappDiffsFollowTheInput(t *testing.T) {
	from := func(name, file string, line int) *clusterapply.Step {
		step := creation(name)
		step.Desired.Source = resources.Source{File: file, Line: line}
		return step
	}
	versioned := from("v-ver-2", "a.yaml", 20)
	manifest.SetAnnotation(versioned.Desired, names.Versioned, "")
	steps := []*clusterapply.Step{
		{Change: &diff.Change{Op: diff.Delete, Live: configMap("gone", nil)}},
		from("late", "a.yaml", 9), from("early", "a.yaml", 1), from("piped", "stdin", 1), from("folder", "z/1.yaml", 30), versioned,
	}
	shown := lists.Map(kappDiffs(steps, []string{"./z", "-", "a.yaml"}), func(step *clusterapply.Step) string { return step.Object().GetName() })
	assert.Equal(t, []string{"v-ver-2", "folder", "piped", "early", "late", "gone"}, shown)
}

func TestAnchoredDiffIsCoarserOnlyInLongObjects(t *testing.T) {
	changed := func(padding int) (count int) {
		content := func(a, b string) map[string]any {
			o := map[string]any{"list": []any{a, "same", b, "same", a + b}}
			for i := range padding {
				o["key"+strconv.Itoa(i)] = "value"
			}
			return o
		}
		lines, err := textdiff.Anchored(content("a", "b"), content("c", "d"))
		require.NoError(t, err)
		for _, line := range lines {
			if line.Op != textdiff.Same {
				count++
			}
		}
		return count
	}
	assert.Equal(t, 6, changed(10))
	assert.Equal(t, 10, changed(600))
}

func TestKappWrapsNamespaces(t *testing.T) {
	namespaces := []string{strings.Repeat("a", 30), "0123456789", "b", "c"}
	assert.Equal(t, namespaces[0]+",0123456789,\nb,c", (&UI{style: Style{KappTables: true}}).namespaceList(namespaces))
	assert.Equal(t, strings.Join(namespaces, ","), (&UI{}).namespaceList(namespaces))
}
