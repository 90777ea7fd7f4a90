package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// The charts in testdata/parity go through the same commands under the real helm and under deployer. After each
// command the two clusters are turned into facts, and those must agree but for the deliberate differences.

// helmDifference is a row of the table in docs/helm.md.
type helmDifference struct {
	row string
	// shows matches the lines "STEP OBJECT FIELD: HELM'S != DEPLOYER'S" that it explains. Each of charts must have one.
	// Without charts it holds for all. It is empty for what the objects do not show.
	charts, shows string
}

var helmDifferences = []helmDifference{
	{"the marks on an object", "", `\w+ \S+ \.metadata\.(labels|annotations)\.((app.kubernetes.io/managed-by|meta.helm.sh/release-name|meta.helm.sh/release-namespace): .* != none|kapp.k14s.io/\S+: none != .*)$`},
	{"a random value", "values", `upgrade secret/random \.data\.token: `},
	{"an upgrade without values", "values", `bare configmap/given \.data\.colour: red != blue$`},
	{row: "`keys` and `values`"},
	{"`lookup` of a kind that is not served", "refusals", `unserved (outcome: fails != succeeds|configmap/found exists: none != true)$`},
	{"`managedFields` in a `lookup`", "lookup", `\S+ configmap/sees-\w+ \.data\.managers: true != false$`},
	{"two different objects of one name", "refusals", `clash (outcome: succeeds != fails|configmap/twice exists: true != none)$`},
	{"an upgrade that renders nothing, or would lose data", "empty", `off (outcome: succeeds != fails|configmap/only exists: none != true)$`},
	{"a kept object, at the next install", "keep", `again (outcome: succeeds != fails|configmap/plain exists: true != none)$`},
	{"`crds/` in an upgrade", "crds", `(upgrade|rollback|uninstall) (customresourcedefinition/widgets\S+|clusterrole/widgets-ID) \.metadata\.labels\.edition: 1 != 2$`},
	{"different copies in `crds/`", "copies", `\S+ \S+ \.metadata\.labels\.from: sub != top$`},
	{"`--create-namespace` for one that exists", "crds lookup keep", `\S+ namespace/\S+ \.metadata\.labels\.name: \S+ != none$`},
	{row: "`--history-max 0`"},
	{row: "waiting"},
	{"a deploy that changes nothing", "hooks", `again (\S+ made: now != earlier|\S+-upgrade\S* \.data\.edition: 1 != 2|order: .* != none)$`},
	{"what tests and install, upgrade and rollback hooks leave", "hooks lists lookup", `uninstall \S+/(pre|post)-(install|upgrade|rollback)\S* exists: true != none$`},
	{row: "a Namespace or CRD as an install or upgrade hook"},
	{"hooks of one weight", "hooks", `install order: .*job/pre-install-a configmap/pre-install-b.* != .*configmap/pre-install-b job/pre-install-a`},
	{"a Job or Pod hook without `before-hook-creation`", "rerun", `upgrade job/once made: earlier != now$`},
	{"a Job hook without labels", "rerun", `\w+ job/once \.metadata\.labels\.\S*job-name: once != none$`},
	{"an unknown event", "refusals", `misspelt (outcome: succeeds != fails|configmap/beside exists: true != none)$`},
	{"hook annotations in a List or in `crds/`", "lists crds", `\S+ \S+ \.metadata\.annotations\.helm.sh/\S+: `},
	{row: "objects that left the chart"},
	{row: "`helm.sh/hook-output-log-policy`"},
}

// parityStep is a command, in Helm's words, with the name under which its facts are reported.
type parityStep struct{ name, command string }

var (
	installStep   = parityStep{"install", "install one --create-namespace"}
	upgradeStep   = parityStep{"upgrade", "upgrade one --set edition=2"}
	rollbackStep  = parityStep{"rollback", "rollback one"}
	uninstallStep = parityStep{"uninstall", "uninstall one"}
	lifeCycle     = []parityStep{installStep, upgradeStep, rollbackStep, uninstallStep}
)

var parityCharts = map[string][]parityStep{
	"hooks":     {installStep, upgradeStep, rollbackStep, {"again", "upgrade one --set edition=1"}, uninstallStep},
	"rerun":     {installStep, upgradeStep},
	"lists":     lifeCycle,
	"subcharts": {{"install", "install one --create-namespace --skip-schema-validation"}, {"strict", "upgrade one"}, {"upgrade", "upgrade one --skip-schema-validation --set edition=2,two.enabled=false"}, rollbackStep, uninstallStep},
	"lookup":    {installStep, {"second", "install two"}, upgradeStep, {"third", "upgrade one --set edition=3"}, rollbackStep, uninstallStep},
	"values":    {{"install", "install one --create-namespace --set colour=red"}, {"upgrade", "upgrade one --set colour=red,edition=2,random=true,dropped=null"}, rollbackStep, {"bare", "upgrade one"}, uninstallStep},
	"crds":      {installStep, upgradeStep, rollbackStep, uninstallStep},
	"copies":    {installStep, {"second", "install two"}},
	"empty":     {installStep, {"again", "upgrade one"}, upgradeStep, {"off", "upgrade one --set edition=1"}, uninstallStep},
	"keep":      {installStep, uninstallStep, {"again", "install one"}},
	"refusals":  {{"unserved", "install one --set try=unserved"}, {"clean", "uninstall one"}, {"clash", "install two --set try=clash"}, {"cleaner", "uninstall two"}, {"misspelt", "install three --set try=misspelt"}},
}

func TestSameObjectsAsUnderHelm(t *testing.T) {
	if SSA {
		t.Skip("runs without SSA=1")
	}
	t.Parallel()
	for chart, steps := range parityCharts {
		t.Run(chart, func(t *testing.T) {
			helm := newParitySide(NewPlain(t), chart)
			own := newParitySide(NewAlone(t).Plain(), chart)
			var lines []string
			for _, step := range steps {
				args := strings.Fields(step.command)
				helm.writeChart(step)
				own.writeChart(step)
				theirs, ours := helm.StartHelm(helm.helmArgs(args)...), own.Start(own.deployerArgs(args)...)
				lines = append(lines, disagreements(step.name, helm.facts(theirs.Wait()), own.facts(ours.Wait()))...)
			}
			for _, d := range helmDifferences {
				before, expected := len(lines), slices.Contains(strings.Fields(d.charts), chart)
				if expected || d.charts == "" && d.shows != "" {
					lines = slices.DeleteFunc(lines, regexp.MustCompile("^"+d.shows).MatchString)
				}
				assert.False(t, expected && len(lines) == before, "no longer a difference: %s", d.row)
			}
			assert.Empty(t, strings.Join(lines, "\n"), "helm != deployer")
		})
	}
}

func TestEachDifferenceFromHelmIsDocumented(t *testing.T) {
	var listed, documented []string
	for _, d := range helmDifferences {
		listed = append(listed, d.row)
	}
	_, table, _ := strings.Cut(string(must(os.ReadFile("../../docs/helm.md"))), "| --- | --- | --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for row := range strings.Lines(table) {
		documented = append(documented, strings.TrimSpace(strings.Split(row, "|")[1]))
	}
	assert.Equal(t, listed, documented)
}

// paritySide is one tool's share of the cluster.
type paritySide struct {
	*Env
	chart, namespace string
	// seen holds the objects of the earlier steps.
	seen map[types.UID]bool
}

func newParitySide(e *Env, chart string) paritySide {
	side := paritySide{e, chart, "parity-" + e.ID, map[types.UID]bool{}}
	// Helm installs crds/ before it creates the namespace.
	if chart == "crds" || chart == "lookup" || chart == "keep" || chart == "refusals" {
		e.Create("admin", Namespace(side.namespace))
	}
	return side
}

// writeChart copies the chart with the placeholders replaced. $EDITION is for crds/, which takes no values.
func (s paritySide) writeChart(step parityStep) {
	edition := map[string]string{"upgrade": "2"}[step.name]
	text := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join("testdata/parity", s.chart+".txt")))), "$EDITION", cmp.Or(edition, "1"))
	s.File("chart/Chart.yaml", "{apiVersion: v2, name: top, version: 1.0.0}")
	s.File("chart/values.yaml", "edition: 1")
	for _, file := range strings.Split("\n"+text, "\n== ")[1:] {
		name, content, _ := strings.Cut(file, "\n")
		s.File("chart/"+name, Manifest(content+"\n"))
	}
}

func (s paritySide) helmArgs(args []string) []string {
	if args[0] == "install" || args[0] == "upgrade" {
		args = slices.Concat(args, []string{"./chart"})
	}
	return slices.Concat(args, []string{"-n", s.namespace}, map[bool][]string{true: {"--ignore-not-found"}}[args[0] == "uninstall"])
}

func (s paritySide) deployerArgs(args []string) []string {
	command := map[string]string{"install": "deploy --chart ./chart", "upgrade": "deploy --chart ./chart", "rollback": "rollback", "uninstall": "delete"}[args[0]]
	return slices.Concat(strings.Fields(command), []string{"-y", "-n", s.namespace, "-a"}, args[1:])
}

// facts holds the values of fields, by object and path.
type facts map[string]map[string]string

// serverFields are what the server and its controllers choose.
var serverFields = regexp.MustCompile(`^\.(status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields)|spec\.clusterIPs?)$|controller-uid$|deployment.kubernetes.io/revision$`)

// facts describes the cluster after a command. Of the objects with the label "ordered", it tells in which order the command made them.
func (s paritySide) facts(result Result) facts {
	all, made := facts{"outcome": {"": map[bool]string{true: "succeeds", false: "fails"}[result.Code == 0]}}, map[int]string{}
	for _, o := range s.objects() {
		name := strings.ReplaceAll(strings.ToLower(o.GetKind())+"/"+o.GetName(), s.ID, "ID")
		all[name] = map[string]string{"made": map[bool]string{true: "earlier", false: "now"}[s.seen[o.GetUID()]]}
		s.flatten(all[name], "", o.Object)
		if o.GetLabels()["ordered"] != "" && !s.seen[o.GetUID()] {
			made[must(strconv.Atoi(o.GetResourceVersion()))] = name
		}
		s.seen[o.GetUID()] = true
	}
	var order []string
	for _, version := range slices.Sorted(maps.Keys(made)) {
		order = append(order, made[version])
	}
	all["order"] = map[string]string{"": cmp.Or(strings.Join(order, " "), "none")}
	return all
}

// objects returns what the charts may have made, without the tools' own records.
func (s paritySide) objects() (objects []unstructured.Unstructured) {
	for _, kind := range []string{"configmap", "secret", "service", "deployment", "job", "networkpolicy"} {
		objects = append(objects, s.List(s.namespace+"/"+kind, "!kapp.k14s.io/is-app,!kapp.k14s.io/is-app-change,!deployer/app,owner!=helm")...)
	}
	for _, ref := range []string{"namespace/" + s.namespace, "clusterrole/widgets-$ID", "crd/widgets.$GROUP", "crd/gadgets.$GROUP", "crd/gizmos.$GROUP", s.namespace + "/widget.$GROUP/one"} {
		if o := s.Find(ref); o != nil {
			objects = append(objects, *o)
		}
	}
	require.NotEmpty(s.t, objects)
	return slices.DeleteFunc(objects, func(o unstructured.Unstructured) bool { return o.GetDeletionTimestamp() != nil })
}

func (s paritySide) flatten(into map[string]string, path string, value any) {
	if serverFields.MatchString(path) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			into[path] = "{}"
		}
		for key, item := range value {
			s.flatten(into, path+"."+key, item)
		}
	case []any:
		for i, item := range value {
			s.flatten(into, fmt.Sprintf("%s[%d]", path, i), item)
		}
	default:
		into[path] = cmp.Or(strings.ReplaceAll(fmt.Sprint(value), s.ID, "ID"), `""`)
	}
}

// disagreements returns a line for each fact that differs.
func disagreements(step string, helm, own facts) (lines []string) {
	report := func(what, theirs, ours string) {
		if theirs != ours {
			lines = append(lines, fmt.Sprintf("%s %s: %s != %s", step, strings.TrimSpace(what), cmp.Or(theirs, "none"), cmp.Or(ours, "none")))
		}
	}
	for _, name := range keysOfBoth(helm, own) {
		switch {
		case own[name] == nil:
			report(name+" exists", "true", "")
		case helm[name] == nil:
			report(name+" exists", "", "true")
		default:
			for _, path := range keysOfBoth(helm[name], own[name]) {
				report(name+" "+path, helm[name][path], own[name][path])
			}
		}
	}
	return lines
}

func keysOfBoth[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
