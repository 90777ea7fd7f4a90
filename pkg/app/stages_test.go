package app

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// manifests parses short manifests, "KIND NAME" with optional further metadata. Namespaced ones are in "shop".
func manifests(t *testing.T, lines ...string) (objects []*resources.Object) {
	t.Helper()
	for _, line := range lines {
		parts := append(strings.SplitN(line, " ", 3), "")
		namespace := "shop"
		if parts[0] == "Namespace" {
			namespace = ""
		}
		objects = append(objects, parseObject(t, fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: %q, %s}}", parts[0], parts[1], namespace, parts[2])))
	}
	return objects
}

func parseObject(t *testing.T, text string) *resources.Object {
	t.Helper()
	objects, err := resources.Parse("app.yml", []byte(text))
	require.NoError(t, err)
	return objects[0]
}

// noCluster fails the test at any request.
type noCluster struct{ t *testing.T }

func (n noCluster) RoundTrip(request *http.Request) (*http.Response, error) {
	n.t.Errorf("a request for %s", request.URL.Path)
	return nil, errors.ErrUnsupported
}

// offlineScope returns the scope of a deploy of the app "web", which has deployed these objects. It has no cluster.
func offlineScope(t *testing.T, deployed ...*resources.Object) *scope {
	t.Helper()
	r, err := newRequest(PlanOptions{}, time.Now())
	require.NoError(t, err)
	s := &state.State{Exists: true, Store: history.NewStore(nil, "state", "web")}
	s.Record = record.New("state", "web", "1")
	s.Record.Installing, s.Record.Spec.LastChange.Successful = false, new(true)
	sc := &scope{config: config.Default(), live: &liveObjects{objects: map[resources.Key]*resources.Object{}}}
	sc.request, sc.state = r, s
	sc.app, err = New(&rest.Config{Host: "http://127.0.0.1", Transport: noCluster{t}}, Ref{Name: "web", Namespace: "shop", StateNamespace: "state"}, nil)
	require.NoError(t, err)
	sc.factory = diff.NewFactory(nil, diff.Options{Mode: diff.SSA})
	for _, o := range deployed {
		manifest.SetAnnotation(o, names.Identity, manifest.Identity(o))
		sc.live.objects[o.Key()] = o
	}
	return sc
}

func TestPrunes(t *testing.T) {
	const hook = "annotations: {helm.sh/hook: pre-install}"
	old := resources.Key{Namespace: "shop", Kind: "ConfigMap", Name: "old"}
	// The app was renamed a day after its first deploy, and so has a newer record. revisionAfter counts from that deploy.
	olderThanApp := func(action hooks.Action, revisionAfter time.Duration) func(*scope) {
		return func(sc *scope) {
			first := time.Unix(1_700_000_000, 500)
			sc.request.action, sc.request.storedAt, sc.state.Record.Spec.LabelValue = action, first.Add(revisionAfter), fmt.Sprint(first.UnixNano())
			sc.state.Record.ConfigMap.SetCreationTimestamp(metav1.NewTime(first.AddDate(0, 0, 1)))
			for _, o := range sc.live.objects {
				o.SetCreationTimestamp(metav1.NewTime(first))
			}
			sc.live.objects[old].SetCreationTimestamp(metav1.NewTime(first.Add(-time.Minute)))
		}
	}
	for name, test := range map[string]struct {
		live, leftOut []string
		edit          func(*scope)
		want          []string
	}{
		"what has left the input":     {live: []string{"ConfigMap old", "Secret other"}, want: []string{"old", "other"}},
		"what Helm would keep":        {live: []string{"ConfigMap old annotations: {helm.sh/resource-policy: keep}"}, want: []string{"old orphan"}},
		"not a hook":                  {live: []string{"Secret password " + hook}},
		"a hook without Helm's rules": {live: []string{"Secret password " + hook}, edit: func(sc *scope) { sc.request.ignoreHelm = true }, want: []string{"password"}},
		"not in a patch":              {live: []string{"ConfigMap old"}, edit: func(sc *scope) { sc.request.noPrune = true }},
		"not what a filter omits":     {live: []string{"ConfigMap old", "ConfigMap old-ver-1"}, leftOut: []string{"ConfigMap old"}},
		"not what another app takes":  {live: []string{"ConfigMap old"}, edit: func(sc *scope) { sc.request.handedOver = []resources.Key{old} }},
		"only a needless Namespace":   {live: []string{"Namespace shop", "Namespace state", "Namespace empty"}, want: []string{"empty"}},
		"not a controller's object":   {live: []string{"ConfigMap old"}, edit: func(sc *scope) { sc.live.objects[old].SetAnnotations(nil) }},
		"in a rollback, nothing adopted": {live: []string{"ConfigMap old", "ConfigMap made"}, want: []string{"made"}, edit: func(sc *scope) {
			sc.request.action, sc.state.Record.Adopted = hooks.Rollback, []string{record.ObjectID(old)}
		}},
		"in a rollback, nothing older than the app": {live: []string{"ConfigMap old", "ConfigMap made"}, want: []string{"made"}, edit: olderThanApp(hooks.Rollback, time.Hour)},
		"in a rollback, what Helm has made since":   {live: []string{"ConfigMap old"}, want: []string{"old"}, edit: olderThanApp(hooks.Rollback, -time.Hour)},
		"in a deploy, what is older than the app":   {live: []string{"ConfigMap old"}, want: []string{"old"}, edit: olderThanApp("", time.Hour)},
		"after a failure, only what it made": {live: []string{"ConfigMap old", "ConfigMap other"}, want: []string{"old"}, edit: func(sc *scope) {
			sc.request.prunesOnly = sets.New(old)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			sc := offlineScope(t, manifests(t, append(test.live, "ConfigMap stays")...)...)
			if test.edit != nil {
				test.edit(sc)
			}
			input, leftOut := prepared{objects: manifests(t, "ConfigMap stays")}, sets.New[resources.Key]()
			for _, o := range manifests(t, test.leftOut...) {
				leftOut.Insert(o.Key())
			}
			versions, err := nameVersions(t.Context(), sc, input.objects)
			require.NoError(t, err)
			var got []string
			for _, step := range computePrunes(t.Context(), sc, input, versions, leftOut) {
				require.True(t, step.Prune && step.Op == diff.Delete)
				got = append(got, strings.TrimSpace(step.Live.GetName()+" "+string(step.Strategy)))
			}
			require.ElementsMatch(t, test.want, got)
		})
	}
}

func TestHooksDue(t *testing.T) {
	o := manifests(t, "ConfigMap a")[0]
	create, prune := &clusterapply.Step{Change: diff.Compare(nil, o)}, &clusterapply.Step{Change: diff.Compare(o, nil), Prune: true}
	install := func(sc *scope) { sc.state.Record.Installing = true }
	for name, test := range map[string]struct {
		step      *clusterapply.Step
		content   string
		takesOver bool
		edit      func(*scope)
		want      hooks.Action
	}{
		"nothing changes":            {content: "same"},
		"an object changes":          {step: create, content: "same", want: hooks.Upgrade},
		"only a hook changes":        {content: "other", want: hooks.Upgrade},
		"only a test changes":        {content: "same tests"},
		"a prune that was put off":   {step: prune, content: "same"},
		"a prune without digests":    {step: prune, content: "same", edit: func(sc *scope) { sc.state.Digests.Content = "" }, want: hooks.Upgrade},
		"after an unfinished deploy": {content: "same", edit: func(sc *scope) { sc.state.Record.Spec.LastChange.Successful = nil }, want: hooks.Upgrade},
		"a first deploy":             {step: create, edit: install, want: hooks.Install},
		"adopting a running app":     {step: create, edit: install, takesOver: true, want: hooks.Upgrade},
		"a rollback":                 {step: create, edit: func(sc *scope) { sc.request.action = hooks.Rollback }, want: hooks.Rollback},
		"a check for drift":          {step: create, edit: func(sc *scope) { sc.request.drift = true }},
		"hooks are turned off":       {step: create, edit: func(sc *scope) { sc.request.NoHooks = true }},
	} {
		sc := offlineScope(t)
		if sc.state.Digests.Content = "same"; test.edit != nil {
			test.edit(sc)
		}
		steps := without([]*clusterapply.Step{test.step}, nil)
		require.Equal(t, test.want, dueAction(sc, steps, newRevision{content: test.content}, test.takesOver), name)
	}
}

func TestAPartialDeployIsMergedIntoTheLastRevision(t *testing.T) {
	before := []string{"ConfigMap a labels: {from: before}", "ConfigMap b labels: {from: before}"}
	for name, test := range map[string]struct {
		before, input, leftOut, deleted []string
		outdated                        bool
		want                            string
	}{
		"the first":               {input: []string{"ConfigMap a"}, want: "a"},
		"adds and replaces":       {before: before, input: []string{"ConfigMap c", "ConfigMap a"}, want: "a b:before c"},
		"what a filter omits":     {before: before, input: []string{"ConfigMap a", "ConfigMap c"}, leftOut: []string{"ConfigMap a", "ConfigMap c"}, want: "a:before b:before"},
		"a delete":                {before: before, deleted: []string{"ConfigMap a"}, want: "b:before"},
		"a version's delete":      {before: before, deleted: []string{"ConfigMap b-ver-2"}, want: "a:before"},
		"the revision is too old": {before: before, input: []string{"ConfigMap c"}, outdated: true, want: "c"},
	} {
		var previous *history.Revision
		if test.before != nil {
			previous = &history.Revision{Objects: manifests(t, test.before...)}
		}
		leftOut := sets.New[resources.Key]()
		for _, o := range manifests(t, test.leftOut...) {
			leftOut.Insert(o.Key())
		}
		var steps []*clusterapply.Step
		for _, o := range manifests(t, test.deleted...) {
			steps = append(steps, &clusterapply.Step{Change: diff.Compare(o, nil)})
		}
		var got []string
		for _, o := range mergeManifests(&desiredSet{config: config.Default(), objects: manifests(t, test.input...)}, leftOut, steps, previous, test.outdated) {
			got = append(got, strings.TrimSuffix(o.GetName()+":"+manifest.Label(o, "from"), ":"))
		}
		require.Equal(t, test.want, strings.Join(got, " "), name)
	}
}
