package ui

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// edit is a change that the generator made, known without comparing anything.
type edit struct {
	path string
	// word is in the value that comes, or else in the one that goes.
	word string
}

// generator makes the two sides of an object at once. Objects from one seed share their changes.
type generator struct {
	*rand.Rand
	edits []edit
}

func (g *generator) word() string { return fmt.Sprintf("w%08x", g.Uint32()) }

func (g *generator) maps(at string, depth int) (before, after map[string]any) {
	before, after = map[string]any{}, map[string]any{}
	for i := range 1 + g.IntN(6) {
		key, path := fmt.Sprint("k", i), fmt.Sprint(at, ".k", i)
		if g.IntN(5) == 0 {
			key, path = "a.b/"+key, at+"[a.b/"+key+"]"
		}
		was, is := g.values(path, depth)
		if was != nil {
			before[key] = was
		}
		if is != nil {
			after[key] = is
		}
	}
	return before, after
}

// values returns nil for a side that lacks the field.
func (g *generator) values(at string, depth int) (before, after any) {
	word, text := g.word(), strings.Repeat(g.word()+"\n", 20)
	changes := func(before, after any) (any, any) {
		g.edits = append(g.edits, edit{at, word})
		return before, after
	}
	switch choice := g.IntN(10); {
	case choice < 2 && depth > 0:
		return g.maps(at, depth-1)
	case choice == 2 && depth > 0:
		return g.namedLists(at, depth-1)
	case choice == 3:
		return changes(g.word(), word)
	case choice == 4:
		return changes(nil, word)
	case choice == 5:
		return changes(word, nil)
	case choice == 6:
		return changes(text+"old\n"+text, text+word+"\n"+text)
	case choice == 7:
		return changes([]any{"p", "q"}, []any{"p", word, "q"})
	case choice == 8:
		return changes(map[string]any{"a": int64(1)}, word)
	}
	return word, word
}

func (g *generator) namedLists(at string, depth int) (before, after []any) {
	for range 1 + g.IntN(3) {
		name := g.word()
		if g.IntN(3) == 0 {
			before, g.edits = append(before, map[string]any{"name": name}), append(g.edits, edit{at + "[" + name + "]", name})
			continue
		}
		was, is := g.maps(at+"["+name+"]", depth)
		was["name"], is["name"] = name, name
		before, after = append(before, was), append(after, is)
	}
	return before, after
}

func randomPlan(seed uint64) (*app.Plan, map[string][]edit) {
	random := rand.New(rand.NewPCG(seed, 0))
	plan, edits := &app.Plan{Mode: diff.SSA}, map[string][]edit{}
	for i := range 1 + random.IntN(8) {
		name, kind := fmt.Sprint("object-", i, "x"), []string{"Deployment", "ControllerRevision"}[random.IntN(2)]
		sides := [2]map[string]any{{}, {}}
		for _, part := range []string{"template", "other", "more"} {
			g := generator{Rand: rand.New(rand.NewPCG(seed, random.Uint64N(4)))}
			sides[0][part], sides[1][part] = g.maps("spec."+part, 3)
			edits[name] = append(edits[name], g.edits...)
		}
		objects := lists.Map(sides[:], func(spec map[string]any) *resources.Object {
			return resources.New(map[string]any{"apiVersion": "apps/v1", "kind": kind, "metadata": map[string]any{"name": name}, "spec": spec})
		})
		plan.Steps = append(plan.Steps, &clusterapply.Step{Change: &diff.Change{
			Op: diff.Update, Replace: random.IntN(8) == 0, Desired: objects[1], Before: objects[0], After: objects[1],
		}})
	}
	return plan, edits
}

func isAtOrBelow(path, parent string) bool {
	rest, found := strings.CutPrefix(path, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Each changed field is shown with its value, or is one of as many as a line above it counts. All three forms say so.
func TestSummaryHidesNothing(t *testing.T) {
	var shownEver, countedEver int
	for seed := range uint64(40) {
		plan, edits := randomPlan(seed)
		view := View{Table: true}
		text, _ := capture(t, peopleStyle, Options{TTY: true}, func(u *UI) { require.NoError(t, u.Plan(plan, view)) })
		page, _ := capture(t, peopleStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.Markdown(plan, view)) })
		encoded, _ := capture(t, peopleStyle, Options{Machine: true}, func(u *UI) { require.NoError(t, u.PlanJSON(plan, view, nil)) })
		var doc planJSON
		require.NoError(t, json.Unmarshal([]byte(encoded), &doc))

		for name, edits := range edits {
			fields := fieldsAbout(doc, name)
			unshown := slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
				return slices.ContainsFunc(fields, func(f summary.Field) bool {
					return isAtOrBelow(f.Path, e.path) && strings.Contains(fmt.Sprint(f.Old, f.New, f.Lines), e.word)
				})
			})
			counts := map[string]int{}
			for _, f := range fields {
				counts[f.Path] += f.Count
			}
			for _, e := range unshown {
				// The nearest line that counts is the one that has to cover it.
				var nearest string
				for path, n := range counts {
					if n > 0 && isAtOrBelow(e.path, path) && len(path) > len(nearest) {
						nearest = path
					}
				}
				require.NotEmpty(t, nearest, "seed %d: %s of %s is hidden", seed, e.path, name)
				counts[nearest]--
			}
			require.False(t, slices.ContainsFunc(slices.Collect(maps.Values(counts)), func(n int) bool { return n > 0 }), "seed %d counts too many", seed)
			shownEver, countedEver = shownEver+len(edits)-len(unshown), countedEver+len(unshown)
		}

		want := factsOf(doc)
		require.Equal(t, want, fact.FindAllString(text, -1), "seed %d", seed)
		if !strings.Contains(page, "Left out for length") {
			require.Equal(t, want, fact.FindAllString(page, -1), "seed %d", seed)
		}
	}
	require.Greater(t, shownEver, 1000)
	require.Greater(t, countedEver, 100)
}

func fieldsAbout(doc planJSON, name string) []summary.Field {
	var fields []summary.Field
	for _, section := range doc.Sections {
		for _, group := range section.Groups {
			if slices.ContainsFunc(group.Objects, func(id identity) bool { return id.Name == name }) {
				fields = append(fields, group.Fields...)
			}
		}
	}
	return fields
}

// fact matches the generator's names, keys and values, and the counts.
var fact = regexp.MustCompile(`object-\d+x|\bk\d\b|w[0-9a-f]{8}|\d+ more change`)

func factsOf(doc planJSON) []string {
	var text strings.Builder
	for _, section := range doc.Sections {
		for _, group := range section.Groups {
			fmt.Fprintln(&text, group.Objects)
			for _, f := range group.Fields {
				fmt.Fprintln(&text, f.Path, f.Old, f.New, f.Note, f.Lines)
			}
		}
	}
	return fact.FindAllString(text.String(), -1)
}
