package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// fakeCluster holds objects, and admits every pod as it is unless it has a refusal.
type fakeCluster struct {
	objects []*resources.Object
	refusal string
	// denied are the kinds that the user may not touch.
	denied []string

	mu       sync.Mutex
	requests []string
}

func (f *fakeCluster) request(verb, kind string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.requests = append(f.requests, verb+" "+kind); slices.Contains(f.denied, kind) {
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New(`User "me" cannot get resource`))
	}
	return nil
}

func (f *fakeCluster) Get(_ context.Context, ref cluster.Ref) (*resources.Object, error) {
	err := f.request("get", ref.Kind.Kind)
	if i := slices.IndexFunc(f.objects, func(o *resources.Object) bool { return cluster.RefTo(o) == ref }); i >= 0 && err == nil {
		return f.objects[i], nil
	}
	return nil, err
}

func (f *fakeCluster) List(_ context.Context, query cluster.Query) (cluster.List, error) {
	if err := f.request("list", query.Kind.Kind); err != nil {
		return cluster.List{}, err
	}
	items := slices.DeleteFunc(slices.Clone(f.objects), func(o *resources.Object) bool { return o.GroupVersionKind() != query.Kind })
	return cluster.List{Items: items[:min(len(items), cmp.Or(query.Limit, len(items)))]}, nil
}

func (f *fakeCluster) Create(_ context.Context, o *resources.Object, options cluster.Write) (*resources.Object, error) {
	if !options.DryRun {
		panic("a forecast must not write")
	}
	if err := f.request("create", o.GetKind()); err != nil || f.refusal == "" {
		return o, err
	}
	return nil, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "web-abcde", errors.New(f.refusal))
}

// scenario is a deploy of one app, from the manifests before to those after.
type scenario struct {
	name, before, after string
	// others are objects outside the app. needed and beside are the manifests of new apps, of which the app needs the first.
	others, needed, beside string
	refusal                string
	denied                 []string
	// want has the start of each finding, written as "certain|warning KIND/NAME: MESSAGE". A certain one that is not awaited is "later".
	want    []string
	skipped string
}

func parse(t *testing.T, text string) []*resources.Object {
	objects, err := resources.Parse("app.yaml", []byte(text))
	require.NoError(t, err)
	for _, o := range objects {
		if kind := o.GetKind(); !strings.HasSuffix(kind, "Class") && !slices.Contains([]string{"Node", "Namespace", "PersistentVolume", "ValidatingAdmissionPolicy"}, kind) {
			o.SetNamespace("ns")
		}
	}
	return objects
}

// appOf gives a hook the stage that its annotation "stage" names.
func appOf(t *testing.T, id, before, after string) *App {
	manifests := map[resources.Key]*resources.Object{}
	app := &App{
		ID: id, Live: map[resources.Key]*resources.Object{}, FieldManager: "deployer", Mode: diff.SSA,
		Awaits: func(*resources.Object) bool { return true }, Manifest: func(key resources.Key) *resources.Object { return manifests[key] },
	}
	for _, o := range parse(t, before) {
		manifest.SetAnnotation(o, "kapp.k14s.io/identity", manifest.Identity(o))
		app.Live[o.Key()] = o
	}
	for _, o := range parse(t, after) {
		manifests[o.Key()] = o
		step := &clusterapply.Step{Change: &diff.Change{Op: diff.Create, Desired: o, After: o}, Wait: clusterapply.Reconcile}
		if live := app.Live[o.Key()]; live != nil {
			step.Op, step.Live, step.Before = diff.Update, live, live
		}
		if stage := manifest.Annotation(o, "stage"); stage != "" {
			step.Hook, step.Stage = true, map[string]int{"pre": -1, "post": 1}[stage]
		}
		app.Steps = append(app.Steps, step)
	}
	for key, live := range app.Live {
		if manifests[key] == nil {
			app.Steps = append(app.Steps, &clusterapply.Step{Change: &diff.Change{Op: diff.Delete, Live: live, Before: live}, Wait: clusterapply.Deletion, Prune: true})
		}
	}
	return app
}

func (s scenario) judge(t *testing.T) ([]Finding, *Reader, *fakeCluster) {
	fake := &fakeCluster{objects: parse(t, s.others+s.before+object("ServiceAccount", "default", "")), refusal: s.refusal, denied: s.denied}
	app, reader := appOf(t, "app", s.before, s.after), NewReader(fake)
	app.After = sets.New("needed")
	findings := Judge(t.Context(), reader, appOf(t, "needed", "", s.needed), appOf(t, "beside", "", s.beside), app)
	return findings[app], reader, fake
}

func check(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			findings, reader, _ := s.judge(t)
			var got []string
			for i, f := range findings {
				level := map[[2]bool]string{{true, true}: "certain", {true, false}: "later"}[[2]bool{f.Certain, f.Awaited}]
				text := fmt.Sprintf("%s %s/%s: %s", cmp.Or(level, "warning"), strings.ToLower(f.Workload.GetKind()), f.Workload.GetName(), f.Message)
				if i < len(s.want) && strings.HasPrefix(text, s.want[i]) {
					text = s.want[i]
				}
				got = append(got, text)
			}
			assert.Equal(t, s.want, got)
			assert.Equal(t, s.skipped, strings.TrimPrefix(reader.Skipped(), "the forecast skips the checks that need to "))
		})
	}
}

// object takes "KIND" or "GROUP/VERSION KIND", a name with any further metadata, and the other fields.
func object(kind, name, fields string) string {
	version, own, grouped := strings.Cut(kind, " ")
	if !grouped {
		version, own = "v1", kind
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", version, own, name, fields)
}

// runs returns a workload with more fields for its spec, its pod's spec and its container.
func runs(kind, name, spec, pod, container string) string {
	join := func(a, b string) string { return strings.Trim(strings.TrimRight(a, ", ")+", "+b, ", ") }
	template := fmt.Sprintf("template: {spec: {%s}}", join("containers: [{"+join("name: main", container)+"}]", pod))
	switch kind {
	case "CronJob":
		return object("batch/v1 CronJob", name, "spec: {"+join(spec, "jobTemplate: {spec: {"+template+"}}")+"}")
	case "Job":
		return object("batch/v1 Job", name, "spec: {"+join(spec, template)+"}")
	}
	return object("apps/v1 "+kind, name, "spec: {"+join(spec, template)+"}")
}

func web(spec, pod, container string) string { return runs("Deployment", "web", spec, pod, container) }

func TestWhichStepsStartPods(t *testing.T) {
	const refusal = "violates PodSecurity"
	certain, warning := []string{"certain"}, []string{"warning"}
	rolling := strings.Replace(web("", "", "image: a"), "spec:", "status: {replicas: 2, updatedReplicas: 1}, spec:", 1)
	scenarios := []scenario{
		{name: "new", after: web("", "", ""), want: certain},
		{name: "new template", before: web("", "", "image: a"), after: web("", "", "image: b"), want: certain},
		{name: "more replicas", before: web("", "", ""), after: web("replicas: 2", "", ""), want: certain},
		{name: "fewer replicas", before: web("replicas: 2", "", ""), after: web("", "", "")},
		{name: "no replicas", after: web("replicas: 0", "", "")},
		{name: "paused", after: web("paused: true", "", "")},
		{name: "back from a stuck rollout", before: rolling, after: web("", "", "image: b"), want: warning},
		{name: "on delete", before: runs("StatefulSet", "db", "", "", "image: a"), after: runs("StatefulSet", "db", "updateStrategy: {type: OnDelete}", "", "image: b"), want: warning},
		{name: "job", after: runs("Job", "once", "", "", ""), want: certain},
		{name: "suspended job", after: runs("Job", "once", "suspend: true", "", "")},
		{name: "cron job", after: runs("CronJob", "nightly", "", "", ""), want: []string{"later"}},
		{name: "daemon set", after: runs("DaemonSet", "agent", "", "", ""), others: object("Node", "a", ""), want: certain},
		{name: "daemon set for no node", after: runs("DaemonSet", "agent", "", "nodeSelector: {os: windows}", ""), others: object("Node", "a", "")},
		{name: "daemon set on unknown nodes", after: runs("DaemonSet", "agent", "", "", ""), denied: []string{"Node"}, want: warning, skipped: "list Node (no permission)"},
	}
	for i := range scenarios {
		scenarios[i].refusal = refusal
	}
	check(t, scenarios)
}

func TestNoRequestUnlessPodsAreConcerned(t *testing.T) {
	uses := "envFrom: [{secretRef: {name: elsewhere}}]"
	_, _, fake := scenario{
		before: web("", "", uses) + object("ConfigMap", "settings", "data: {a: x}"),
		after:  web("minReadySeconds: 5", "", uses) + object("ConfigMap", "settings", "data: {a: z, b: z}") + object("Service", "web", ""),
	}.judge(t)
	assert.Empty(t, fake.requests)
}

func TestEqualTemplatesShareTheirRequests(t *testing.T) {
	s := scenario{after: web("", "", "image: a") + runs("Deployment", "twin", "replicas: 2", "", "image: a") + runs("Deployment", "other", "", "", "image: b")}
	fake := &fakeCluster{objects: parse(t, object("ServiceAccount", "default", ""))}
	reader := NewReader(fake)
	want := []string{"get ServiceAccount", "create Pod", "create Pod", "list Node", "list ResourceQuota"}
	reader.ReadAhead(t.Context(), parse(t, s.after), nil)()
	assert.ElementsMatch(t, want, fake.requests)
	Judge(t.Context(), reader, appOf(t, "app", "", s.after))
	assert.ElementsMatch(t, want, fake.requests, "all was read ahead")
}
