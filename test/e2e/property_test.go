package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// TestRandomHistoriesHoldWhatTheDiffForetold runs a few fixed histories. For a long run:
//
//	go test ./test/e2e -v -run RandomHistories -rapid.checks=100 -rapid.seed=0
func TestRandomHistoriesHoldWhatTheDiffForetold(t *testing.T) {
	given := strings.Join(os.Args, " ")
	for name, value := range map[string]string{"rapid.checks": "4", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if !strings.Contains(given, name) {
			require.NoError(t, flag.Set(name, value))
		}
	}
	e := NewPlain(t)
	e.Create("test", widgetCRD("values: {type: object, additionalProperties: {type: string}}, "+widgetItems))
	e.AwaitField("crd/widgets.$GROUP", `.status.conditions[?(@.type=="Established")].status`, "True")
	e.List("widget.$GROUP") // waits for discovery
	counts := map[string]int{}
	defer func() { t.Log(counts) }()
	rapid.Check(t, func(r *rapid.T) {
		counts["histories"]++
		name := fmt.Sprint("h", counts["histories"])
		h := &randomHistory{Env: e.WithApp(name), r: r, name: name, counts: counts}
		h.deploy()
		for range 12 {
			actions := []func(){h.deploy, h.deploy, h.deploy, h.repeat, h.repeat, h.meddle, h.meddle, h.forget}
			actions[rapid.IntRange(0, len(actions)-1).Draw(r, "action")]()
		}
	})
}

// slots are the places that a history writes to: four keys in each of four
// collections. Manifests never use the key "x".
var slots = []struct {
	kind   string
	path   []string
	isList bool
}{
	{"ConfigMap", []string{"data"}, false},
	{"Deployment", []string{"spec", "template", "spec", "containers", "env"}, true},
	{"Widget", []string{"spec", "values"}, false},
	{"Widget", []string{"spec", "items"}, true},
}

// slotValues maps "SLOT KEY" to a value.
type slotValues map[string]string

func slotKey(slot int, key string) string { return fmt.Sprint(slot, " ", key) }

// randomHistory is one random run against an app of three objects.
type randomHistory struct {
	*Env
	r      *rapid.T
	name   string
	counts map[string]int

	deployed bool
	// last is the latest deploy, even if it was refused.
	last randomDeploy
}

type randomDeploy struct {
	ours         slotValues
	mode, policy string
}

func (h *randomHistory) ref(kind string) string {
	if kind == "Widget" {
		kind += ".$GROUP"
	}
	return kind + "/" + h.name
}

// object builds the manifest of one kind with its share of the values.
func (h *randomHistory) object(kind string, all slotValues) Manifest {
	m := map[string]Manifest{
		"ConfigMap": ConfigMap(h.name), "Widget": Custom("Widget", h.name),
		"Deployment": Deployment(h.name, "web:1").With("spec: {paused: true, replicas: 0}"),
	}[kind]
	for i, slot := range slots {
		byKey, list := map[string]string{}, []map[string]string{}
		for _, key := range []string{"a", "b", "c", "x"} {
			if value := all[slotKey(i, key)]; value != "" {
				byKey[key], list = value, append(list, map[string]string{"name": key, "value": value})
			}
		}
		content := must(json.Marshal(map[bool]any{false: byKey, true: list}[slot.isList]))
		switch {
		case slot.kind != kind || len(list) == 0:
		case kind == "Deployment":
			m = m.With("spec: {template: {spec: {containers: [{name: %s, image: 'web:1', env: %s}]}}}", h.name, content)
		default:
			m = m.With("%s: %s%s", strings.Join(slot.path, ": {"), content, strings.Repeat("}", len(slot.path)-1))
		}
	}
	return m
}

// readSlots adds an object's values.
func readSlots(into slotValues, o map[string]any) {
	for i, slot := range slots {
		if slot.kind != o["kind"] {
			continue
		}
		maps.DeleteFunc(into, func(key, _ string) bool { return strings.HasPrefix(key, slotKey(i, "")) })
		var content any = o
		for _, step := range slot.path {
			if containers, ok := content.([]any); ok {
				content = containers[0]
			}
			parent, _ := content.(map[string]any)
			content = parent[step]
		}
		byKey, _ := content.(map[string]any)
		for key, value := range byKey {
			into[slotKey(i, key)] = fmt.Sprint(value)
		}
		list, _ := content.([]any)
		for _, item := range list {
			into[slotKey(i, fmt.Sprint(item.(map[string]any)["name"]))] = fmt.Sprint(item.(map[string]any)["value"])
		}
	}
}

var historyKinds = []string{"ConfigMap", "Deployment", "Widget"}

func (h *randomHistory) live() slotValues {
	live := slotValues{}
	for _, kind := range historyKinds {
		if h.deployed {
			readSlots(live, h.Get(h.ref(kind)).Object)
		}
	}
	return live
}

func (h *randomHistory) draw(label string, keys ...string) slotValues {
	drawn := slotValues{}
	for i := range slots {
		for _, key := range keys {
			if value := rapid.SampledFrom([]string{"", "", "one", "two"}).Draw(h.r, label+" "+slotKey(i, key)); value != "" {
				drawn[slotKey(i, key)] = value
			}
		}
	}
	return drawn
}

// meddle has another manager apply or update an object.
func (h *randomHistory) meddle() {
	kind, theirs := rapid.SampledFrom(historyKinds).Draw(h.r, "kind"), h.draw("theirs", "a", "b", "x")
	// The server may refuse a plain apply that empties a custom resource's map.
	if rapid.Bool().Draw(h.r, "apply") && kind != "Widget" {
		h.counts["applies by others"]++
		h.Apply("applier", h.object(kind, theirs))
		return
	}
	h.counts["updates by others"]++
	merged := h.live()
	maps.Copy(merged, theirs)
	edited := must(h.object(kind, merged).Objects())[0].Object
	h.Update("updater", h.ref(kind), func(o *unstructured.Unstructured) {
		for _, key := range []string{"data", "spec"} {
			if edited[key] != nil {
				o.Object[key] = edited[key]
			}
		}
	})
}

// forget loses an object's ownership, in one of the two ways in which a restore does.
func (h *randomHistory) forget() {
	h.counts["restores"]++
	ref := h.ref(rapid.SampledFrom(historyKinds).Draw(h.r, "kind"))
	if rapid.Bool().Draw(h.r, "recreate") {
		h.restore(ref)
	} else {
		h.loseOwnership(ref)
	}
}

// deploy deploys random values in a random mode.
func (h *randomHistory) deploy() {
	h.last = randomDeploy{
		ours:   h.draw("ours", "a", "b", "c"),
		mode:   rapid.SampledFrom([]string{"--ssa-force", "--ssa-force", "--ssa-force", "--ssa", "--ssa=false", "--ssa=false --diff-against-last-applied=false"}).Draw(h.r, "mode"),
		policy: rapid.SampledFrom([]string{"", "", "yield", "create-only"}).Draw(h.r, "policy for a"),
	}
	h.deployAndCheck()
}

// repeat deploys the same again but for one value at most, so that the digests decide about most objects.
func (h *randomHistory) repeat() {
	h.counts["repeats"]++
	if slot := rapid.IntRange(0, len(slots)).Draw(h.r, "edited slot"); slot < len(slots) {
		h.last.ours[slotKey(slot, "c")] += "x"
	}
	h.deployAndCheck()
}

func (h *randomHistory) deployAndCheck() {
	ours, mode, policy := h.last.ours, h.last.mode, h.last.policy
	var app Manifest
	for _, kind := range historyKinds {
		app += h.object(kind, ours)
	}
	flags, ssa := strings.Fields(mode), !strings.Contains(mode, "=false")
	if policy != "" {
		app = app.Annotate("deployer/"+policy+"-fields", ".data.a\n.spec.values.a\n.spec.items[name=a]\n.spec.template.spec.containers[*].env[name=a]")
	}

	before := h.live()
	changes := h.plan(app, flags, "--diff-context=-1")
	if h.deployed { // until then, each plan makes up another app label
		require.Equal(h.r, h.plan(app, flags, "--diff-context=-1", "--dry-run-all"), changes, "the shortcut must agree with the dry runs")
	}
	expected, refused := maps.Clone(before), false
	for _, change := range changes {
		for _, conflict := range change.Conflicts {
			refused = refused || !conflict.Forced
		}
		if after := afterSide(change.Diff); after != nil {
			readSlots(expected, after)
		}
	}
	result := h.Try(h.DeployArgs(app, append(flags, skipWait)...)...)
	require.Equal(h.r, refused, result.Code != 0, result.Output())
	if refused {
		h.counts["refusals"]++
		require.Equal(h.r, before, h.live(), "a refused deploy must change nothing")
		return
	}
	h.counts["deploys "+mode]++
	h.deployed = true

	after := h.live()
	require.Equal(h.r, expected, after, "the cluster must hold what the diff foretold")
	for i := range slots {
		// Nobody else writes c, and no policy covers b.
		require.Equal(h.r, ours[slotKey(i, "c")], after[slotKey(i, "c")], slotKey(i, "c"))
		require.Equal(h.r, cmp.Or(ours[slotKey(i, "b")], after[slotKey(i, "b")]), after[slotKey(i, "b")], slotKey(i, "b"))
		if ssa {
			require.Equal(h.r, before[slotKey(i, "x")], after[slotKey(i, "x")], "%s was never ours", slotKey(i, "x"))
		}
	}
	// Rebase mode shows defaults for ever, so its mode is left out.
	require.Empty(h.r, h.plan(app, flags[:1], "--dry-run-all"), "the next diff must be empty")
}

// plan is foretell, but lets rapid shrink a failure.
func (h *randomHistory) plan(m Manifest, mode []string, flags ...string) []foretold {
	result := h.Try(slices.Concat([]string{"diff", "-a", h.App, "-f", h.input(m), "-o", "json"}, mode, flags)...)
	require.Zero(h.r, result.Code, result.Stderr)
	return foretoldIn(h.r, result)
}

// afterSide reads the new object out of a diff with full context.
func afterSide(diff string) (object map[string]any) {
	var text strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '-' {
			text.WriteString(line[min(2, len(line)):])
		}
	}
	if err := yaml.Unmarshal([]byte(text.String()), &object); err != nil {
		panic(err)
	}
	return object
}
