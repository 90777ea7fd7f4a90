package summary

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// object takes a type such as "apps/v1 Deployment", and the YAML of all but the metadata.
func object(t *testing.T, kind, name, body string) *resources.Object {
	t.Helper()
	apiVersion, kind, _ := strings.Cut(kind, " ")
	var content map[string]any
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, body)
	require.NoError(t, utilyaml.Unmarshal([]byte("---\n"+text), &content))
	return resources.New(content)
}

func update(before, after *resources.Object) *clusterapply.Step {
	return &clusterapply.Step{Change: &diff.Change{Op: diff.Update, Live: before, Desired: after, Before: before, After: after}}
}

func effectsOf(s *Summary) []Effect {
	var all []Effect
	for _, section := range s.Sections {
		all = append(all, section.Effect)
	}
	return all
}

func TestEffectOnPods(t *testing.T) {
	const pods = "template: {spec: {containers: [{name: a, image: 'a:%d'}]}}"
	for name, test := range map[string]struct {
		kind, spec string
		want       Effect
	}{
		"rollout":          {"apps/v1 Deployment", pods, Restarts},
		"pod label":        {"apps/v1 DaemonSet", "template: {metadata: {labels: {v: v%d}}}", Restarts},
		"replicas":         {"apps/v1 Deployment", "replicas: %d", Changes},
		"paused":           {"apps/v1 Deployment", "paused: true, " + pods, LaterImages},
		"no pods":          {"apps/v1 Deployment", "replicas: 0, " + pods, LaterImages},
		"on delete":        {"apps/v1 StatefulSet", "updateStrategy: {type: OnDelete}, " + pods, LaterImages},
		"cron job":         {"batch/v1 CronJob", "jobTemplate: {spec: {" + pods + "}}", LaterImages},
		"pod":              {"v1 Pod", "containers: [{name: a, image: 'a:%d'}]", Restarts},
		"operator's image": {"example.com/v1 Database", "image: {tag: v%d}", MayRestart},
		"operator's other": {"example.com/v1 Database", "retention: %dd", Changes},
	} {
		spec := func(n int) *resources.Object {
			return object(t, test.kind, "a", "spec: {"+fmt.Sprintf(test.spec, n)+"}")
		}
		assert.Equal(t, []Effect{test.want}, effectsOf(Of(&app.Plan{Steps: []*clusterapply.Step{update(spec(1), spec(2))}})), name)
	}
}

func TestRebaseModePromisesNoRestartForDefaults(t *testing.T) {
	web := func(container string) *resources.Object {
		return object(t, "apps/v1 Deployment", "a", "spec: {template: {spec: {containers: [{name: a, "+container+"}]}}}")
	}
	live := web("image: 'a:1', imagePullPolicy: IfNotPresent, resources: {limits: {cpu: '1'}}")
	for image, want := range map[string]Effect{"a:1": MayRestart, "a:2": Restarts} {
		step := update(live, web("image: '"+image+"', resources: {limits: {cpu: 1000m}}"))
		assert.Equal(t, []Effect{want}, effectsOf(Of(&app.Plan{Mode: diff.Rebase, Steps: []*clusterapply.Step{step}})), image)
	}
}

func TestFields(t *testing.T) {
	long := strings.Repeat("x", 300)
	for _, test := range []struct{ before, after, want string }{
		{`a: 1`, `a: "1"`, `change a 1 "1"`},
		{`a: null`, `b: {}`, `remove a null; add b {}`},
		{`a: "x y"`, `a: "x\u202Ey\n"`, `change a "x y" "x\u202ey\n"`},
		{`a: {}`, `a: {x.y/z: v}`, `add a[x.y/z] v`},
		{`a: [p, q, r]`, `a: [o, p, q, s]`, `add a[0] o; change a[3] r s`},
		{`a: [{name: p, v: 1}, {name: q}]`, `a: [{name: q}, {name: p, v: 2}]`, `change a[p].v 1 2; change a the order of its items changes`},
		{`a: [{name: p}, {name: p, v: 1}]`, `a: [{name: p}]`, `remove a[p #2] {name: p, v: 1}`},
		{`a: {image: "` + long + `:1"}`, `a: {image: "` + long + `:2"}`, "change a.image " + long + ":1 " + long + ":2"},
		{`a: "p\nq\nr\nq\n"`, `a: "p\nQ\nr\nQ\n"`, `change a (2 lines removed, 2 added) - q + Q (2 times)`},
		{`a: "p\nq\n"`, `a: "p\nq"`, `change a (1 line removed, 0 added) -`},
		{`a: '{"p": "` + long + `", "q": 1}'`, `a: '{"p": "` + long + `", "q": 2}'`, `change a (1 line removed, 1 added) - "q": 1 + "q": 2`},
		{`a: ` + long + `1`, `a: ` + long + `2`, "change a (1 line removed, 1 added) - …" + long[:30] + "1 + …" + long[:30] + "2"},
		{`a: "<-- value not shown (#1)"`, `a: "<-- value not shown (#2)"`, `change a (value not shown)`},
	} {
		var got []string
		for _, f := range fieldsOf(update(object(t, "v1 Thing", "a", test.before), object(t, "v1 Thing", "a", test.after)).Change) {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(f.Op, f.Path, f.Old, f.New, f.Note, strings.Join(f.Lines, " "))), " "))
		}
		assert.Equal(t, test.want, strings.Join(got, "; "))
	}
}

func TestSchemaIsSummedUp(t *testing.T) {
	crd := func(properties, more string) *resources.Object {
		return object(t, "apiextensions.k8s.io/v1 CustomResourceDefinition", "a",
			"spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {"+properties+"}}}}}}"+more+"]}")
	}
	fields := fieldsOf(update(
		crd("description: {type: string}, list: {items: {properties: {old: {type: string}}}}, size: {type: string, description: a}", ", {name: v1beta1}"),
		crd("list: {items: {properties: {new: {type: string}}}}, size: {type: integer, description: b}", ""),
	).Change)
	require.Len(t, fields, 2)
	assert.Equal(t, "2 fields removed (spec.description, spec.list[].old), 1 field added, 1 field changed, 1 description reworded", fields[0].Note)
	assert.Equal(t, []string{"~ spec.size: type"}, fields[0].Lines)
	assert.Equal(t, "spec.versions[v1beta1]: the version is removed", fields[1].Path+": "+fields[1].Note)
}

func TestAnEditOfManyTextsIsSaidOnce(t *testing.T) {
	var plan app.Plan
	for i := range manyTexts {
		dashboard := func(version, title string) *resources.Object {
			return object(t, "v1 ConfigMap", fmt.Sprint("d", i), fmt.Sprintf(`data: {d%d: "plugin: %s\nid: %[1]d\ntitle: %[3]s\n"}`, i, version, title))
		}
		plan.Steps = append(plan.Steps, update(dashboard("1", "0"), dashboard("2", fmt.Sprint(i/4))))
	}
	groups := Of(&plan).Sections[0].Groups
	require.Len(t, groups, 2)
	assert.Equal(t, []string{"- title: 0", "+ title: 1"}, groups[0].Fields[0].Lines)
	assert.Equal(t, []string{"- plugin: 1", "+ plugin: 2"}, groups[1].Fields[0].Lines)
	assert.Len(t, groups[1].Objects, manyTexts)
}

func TestAnOpenRestartSaysWhy(t *testing.T) {
	for want, step := range map[string]*clusterapply.Step{
		"its operator decides": update(object(t, "example.com/v1 Database", "a", "spec: {image: 'a:1'}"), object(t, "example.com/v1 Database", "a", "spec: {image: 'a:2'}")),
		"it is unpaused":       update(object(t, "apps/v1 Deployment", "a", "spec: {paused: true}"), object(t, "apps/v1 Deployment", "a", "spec: {}")),
	} {
		section := Of(&app.Plan{Steps: []*clusterapply.Step{step}}).Sections[0]
		assert.Equal(t, MayRestart, section.Effect)
		assert.Contains(t, fmt.Sprint(section.Groups[0].Fields), want)
	}
}

func TestTotalsPromiseNoDeletionOnlyWhereNoneCanHappen(t *testing.T) {
	before, after := object(t, "v1 ConfigMap", "a", "data: {a: b}"), object(t, "v1 ConfigMap", "a", "data: {a: c}")
	totals := func(edit func(*diff.Change)) string {
		other := update(before, after)
		edit(other.Change)
		return Of(&app.Plan{Steps: []*clusterapply.Step{update(before, after), other}}).Totals()
	}
	assert.Equal(t, "Total: 2 update; nothing is deleted", totals(func(*diff.Change) {}))
	assert.Equal(t, "Total: 1 update, 1 delete", totals(func(c *diff.Change) { c.Op = diff.Delete }))
	assert.Equal(t, "Total: 2 update", totals(func(c *diff.Change) { c.Replace = true }))
	assert.Equal(t, "Total: 2 update", totals(func(c *diff.Change) { c.Strategy = diff.FallbackOnReplace }))
}

func TestACutListOfSchemaFieldsSaysSo(t *testing.T) {
	schema := func(kind string) map[string]any {
		return object(t, "v1 Schema", "a", strings.ReplaceAll("properties: {a: T, b: T, c: T, d: T, e: T}", "T", "{type: "+kind+"}")).Object
	}
	lines := schemaChange(path{".schema"}, schema("string"), schema("integer"))[0].Lines
	assert.Equal(t, []string{"~ a: type", "~ b: type", "~ c: type", "… 2 more fields"}, lines)
}

func TestHooksAreListedOnceEachAsTheyRun(t *testing.T) {
	var plan app.Plan
	for i, name := range []string{"after", "before"} {
		job := object(t, "batch/v1 Job", name, "spec: {template: {spec: {containers: [{name: a, image: 'a:1'}]}}}")
		manifest.SetAnnotation(job, "helm.sh/hook", name)
		plan.Steps = append(plan.Steps, &clusterapply.Step{Change: diff.Compare(nil, job), Hook: true, Stage: 1 - 2*i})
	}
	var got []string
	for _, group := range Of(&plan).Sections[0].Groups {
		got = append(got, fmt.Sprint(len(group.Objects), " ", group.Fields[0].Note, " ", group.Fields[1].New))
	}
	assert.Equal(t, []string{"1 hook: before a:1", "1 hook: after a:1"}, got)
}
